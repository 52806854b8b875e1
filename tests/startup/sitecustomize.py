"""Python runs this as it starts, in each of the hundreds of processes that the tests make."""

import gc

# At the default of 700, a fifth of an import of Ray or torch is a search for cycles.
gc.set_threshold(50_000)
