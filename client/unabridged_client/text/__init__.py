"""What the clients and the models both need to know of a text."""
