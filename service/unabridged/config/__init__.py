"""What an operator sets: settings, keys and logging."""
