"""How good a synthetic table is: its fidelity, its usefulness, and whether it copies.

`verdict.judge` gives all of it, and `quick` only the line with which a fit ends.
scikit-learn is imported only when trees are grown, so that no other command waits for it.
"""
