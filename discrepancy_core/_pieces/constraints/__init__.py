"""Ways to keep a critic in its function class."""
