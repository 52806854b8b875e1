"""PDF files: characters to words, words to lines, lines to reading order."""
