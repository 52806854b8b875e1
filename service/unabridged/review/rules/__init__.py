"""The rules of the built-in fields: which clause is meant, its value, and the chance of both."""
