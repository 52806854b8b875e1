"""Documents, readings and jobs, apart from HTTP and Ray."""
