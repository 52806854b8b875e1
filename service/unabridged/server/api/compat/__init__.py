"""Routes in the shapes of other services."""
