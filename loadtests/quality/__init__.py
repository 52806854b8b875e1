"""How good the answers are on public data, and how quickly a stored book gives one."""
