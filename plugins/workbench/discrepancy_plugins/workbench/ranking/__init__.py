"""What columns tell about others. `information.measure` is the way in.

`single` reads one column with NumPy alone. `conditional` reads what a column adds to others.
"""
