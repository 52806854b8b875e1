"""Networks in PyTorch. Export turns them into graphs; a serving replica never imports them."""
