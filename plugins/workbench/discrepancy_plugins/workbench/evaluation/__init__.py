"""How good a synthetic table is: its fidelity, its usefulness, and whether it copies.

`verdict.judge` gives all of it, and `quick.quick_detection` the one figure that ends a fit.
scikit-learn is imported only when trees are grown, so that no other command waits for it.
"""
