"""One request about many files or rows: what is read, and where the results go."""
