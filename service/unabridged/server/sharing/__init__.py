"""How tenants share everything: one rule for work that waits, one for room that is held."""
