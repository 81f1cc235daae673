"""A study, from its description through its plan and execution to the store."""
