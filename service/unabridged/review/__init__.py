"""Reviews: a table with a row for each document and a column for each field."""
