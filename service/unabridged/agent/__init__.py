"""The tools that `unabridged mcp` gives an agent, in front of a service."""
