"""Do two species of penguin differ, and can a generator make new penguins?

The data is the Palmer penguins (CC0); see data/README.md for its authors.
"""

from pathlib import Path

import polars as pl

import discrepancy_core as dc
from discrepancy_plugins.workbench import compare

MEASUREMENTS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]

penguins = pl.read_csv(Path(__file__).parent / "data/penguins.csv", null_values="NA")
penguins = penguins.sample(fraction=1, shuffle=True, seed=0)
adelie, chinstrap = (penguins.filter(species=each) for each in ("Adelie", "Chinstrap"))

for title, a, b in (
    ("Adelie against Chinstrap", adelie, chinstrap),
    ("Two random halves of Adelie", adelie[::2], adelie[1::2]),
):
    result = compare(a, b, ignore=["species", "island"])
    changed = ", ".join(each.name for each in result.columns if each.p_value <= 0.05)
    verdict = f"they differ, in {changed}" if result.p_value <= 0.05 else "no difference found"
    print(f"{title}: {verdict} (p = {result.p_value:.2g})")

rows = penguins.select(MEASUREMENTS).drop_nulls().to_numpy()
training, held_out = rows[:240], rows[240:]
dc.fit(training, "wgan-gp").save("out/penguins.safetensors")
samples = dc.load("out/penguins.safetensors").sample(1000)
print("\nSaved a generator to out/penguins.safetensors. Three of its penguins:")
for sample in samples[:3]:
    print("  " + "  ".join(f"{n} {v:.1f}" for n, v in zip(MEASUREMENTS, sample, strict=True)))

# In standard deviations, or grams would drown out millimetres.
unit = training.std(axis=0)
print(f"\nEnergy distance to {len(held_out)} held-out penguins, in standard deviations:")
gentoo = penguins.filter(species="Gentoo").select(MEASUREMENTS).drop_nulls().to_numpy()
for title, other in (("generated", samples), ("training rows", training), ("Gentoo only", gentoo)):
    distance = dc.estimate(held_out / unit, other / unit, "energy")
    low, high = distance.interval
    print(f"  {title:14} {distance.value:6.3f}  (95% interval {low:.3f} to {high:.3f})")
