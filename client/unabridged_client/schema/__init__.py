"""Requests and replies, as the service and its clients both know them."""
