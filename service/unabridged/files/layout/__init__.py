"""Words on a page, from a PDF or from OCR, into the order in which they are read."""
