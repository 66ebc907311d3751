"""What columns tell about others. `information.measure` is the way in."""
