"""The built-in optimizers: one module per published method, and the steps they share."""
