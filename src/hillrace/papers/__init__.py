"""The two papers' experiments, written on the public names."""
