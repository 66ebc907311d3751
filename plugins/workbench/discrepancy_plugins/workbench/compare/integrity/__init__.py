"""Signs that the second table is broken, which a gate must stop however few rows they touch.

A sign must be material, so that ordinary drift is none, and significant under an exact test, so
that chance is none. `inspection.inspect` is the way in.
"""
