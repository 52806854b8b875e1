"""Small models over the words of sentences, which learn in seconds and need no network."""
