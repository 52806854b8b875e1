"""How each task's request becomes readings, and they a reply."""
