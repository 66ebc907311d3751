"""Whether two tables differ, how much and where. `verdict.judge` is the way in."""
