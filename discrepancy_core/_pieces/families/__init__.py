"""The kinds of discrepancy, each with its own way to scale, score and saturate."""
