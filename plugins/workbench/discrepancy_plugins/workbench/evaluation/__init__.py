"""How good a synthetic table is: its fidelity, its usefulness, and whether it copies.

`verdict.judge` gives all of it, and `quick.quick_detection` only the figure for detection.
scikit-learn is imported only when trees are grown, so that no other command waits for it.
"""
