"""What each request does, as a program of steps. Nothing here does any I/O."""
