"""Runs in the ingress: it admits, plans and follows work, apart from HTTP and Ray."""
