"""Each task's options, reply and endpoint, and the table of them all."""
