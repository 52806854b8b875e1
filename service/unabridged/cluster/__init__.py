"""Running the engine on Ray Serve."""
