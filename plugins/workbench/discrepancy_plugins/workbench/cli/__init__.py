"""The `discrepancy` command, with a file for each of its commands.

Each has `add_to`, which declares its arguments, and `run`, which imports what it needs. So
`--help` is instant, and `compare` never waits for JAX.
"""
