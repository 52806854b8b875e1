"""The HTTP interface. A route parses, calls the engine and returns."""
