"""Fitting a generator to a table, and drawing tables from it. `model` is the way in."""
