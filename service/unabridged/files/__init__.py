"""Files as people save them, to text. Nothing here knows HTTP, the store or a model."""
