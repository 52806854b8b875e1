"""What each task keeps of a window. They know no HTTP, no store and no torch."""
