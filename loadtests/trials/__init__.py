"""Runs that each put one claim about the service to the test."""
