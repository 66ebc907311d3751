"""`given=`: regress both variables on the conditions, and read what is left.

`regression` takes the conditions out of each `variable`, on a `basis` that `search` builds from
`terms`. `covariances` tests the residuals, and `chain_rule` measures their information.
"""
