"""The error of `mi` on families of our own, at two sizes."""

import numpy as np
from dependence import DESIGN, RESERVED, truth

import discrepancy_core as dc

print("| Family | Truth | 4,000 rows | 10,000 rows |\n" + "|---" * 4 + "|")
for family in DESIGN + RESERVED:
    pairs = (family(np.random.default_rng(11), rows)[:2] for rows in (4000, 10_000))
    known, name = truth(family), family.__name__.replace("_", " ")
    errors = " | ".join(f"{dc.mutual_information(*xy, 'mi').value - known:+.3f}" for xy in pairs)
    print(f"| {name}{' (reserved)' * (family in RESERVED)} | {known:.3f} | {errors} |", flush=True)
