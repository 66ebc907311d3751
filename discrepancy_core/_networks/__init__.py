"""The default generators and critics."""
