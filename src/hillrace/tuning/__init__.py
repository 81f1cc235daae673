"""Iterated racing. It is handed a function that costs trials, and knows nothing of problems or optimizers."""
