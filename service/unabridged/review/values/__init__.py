"""The values that a text holds. One counts only if all of its expression is understood."""
