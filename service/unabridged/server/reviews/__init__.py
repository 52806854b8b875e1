"""Reviews that the service makes and keeps."""
