"""New penguins from the default generator of tables, and new ones of a given mass.

The data is the Palmer penguins (CC0); see data/README.md for its authors.
"""

from pathlib import Path

import polars as pl
from _shared import panels, save, size

import discrepancy_core as dc
from discrepancy_plugins.workbench import fit_table

real = pl.read_csv(Path(__file__).parent / "data/penguins.csv", null_values="NA")
model = fit_table(real, dc.method("autoregressive", members=size(8, 1)), steps=size(None, 2))
tables = {
    "real": real,
    "generated": model.sample(len(real)),
    "generated, given 4,500 g": model.sample(len(real), given={"body_mass_g": 4500}),
}

axes = panels(len(tables))
for own, (title, table) in zip(axes, tables.items(), strict=True):
    for species in real["species"].unique().sort():
        rows = table.filter(species=species)
        own.scatter(rows["bill_length_mm"], rows["bill_depth_mm"], s=8, label=species)
    own.set(title=title, xlabel="bill length, mm", xlim=(30, 62), ylim=(12.5, 22))
axes[0].set_ylabel("bill depth, mm")
save(axes[0], "synthetic_table")
