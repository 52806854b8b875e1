"""Excel workbooks, a row at a time."""
