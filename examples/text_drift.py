"""Drift in text: a new kind of complaint appears among support messages.

It needs `pip install sentence-transformers`, and downloads all-MiniLM-L6-v2 (Apache-2.0) once.
The messages are made up from the templates below.
"""

import numpy as np
from _shared import panels, save, size
from sentence_transformers import SentenceTransformer  # pyright: ignore[reportMissingImports]

from discrepancy_plugins.workbench import compare

OPENINGS = ["Hello,", "Good morning.", "Please help:", "Quick question.", "Sorry to write again."]
THINGS = ["kettle", "lamp", "jacket", "desk", "bicycle", "rug", "camera", "tent", "clock", "mirror"]
USUAL = [
    "my {} has not arrived",
    "can I return the {}?",
    "the {} came scratched",
    "is the {} in stock?",
]
NEW = ["I was charged twice for the {}", "my card was billed again for one {}"]
rng = np.random.default_rng(0)


def messages(new_share: float) -> list[str]:
    topics = (NEW if rng.random() < new_share else USUAL for _ in range(size(500, 150)))
    return [
        f"{rng.choice(OPENINGS)} {rng.choice(each).format(rng.choice(THINGS))}" for each in topics
    ]


model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
texts = {"week 1": messages(0), "week 2": messages(0), "week 3": messages(0.08)}
weeks = {name: np.asarray(model.encode(each)) for name, each in texts.items()}
for name in ("week 2", "week 3"):
    result = compare(weeks["week 1"], weeks[name])
    print(f"{name}: {'differs' if result.differ else 'no difference'} (p = {result.p_value:.2g})")
    for each in result.typical_rows[1]:
        print(f"  typical: {texts[name][each.row - 1]}")

before, after = weeks["week 1"], weeks["week 3"]
towards = after.mean(axis=0) - before.mean(axis=0)
axes = panels()
axes.hist([before @ towards, after @ towards], 30, label=["week 1", "week 3"])
axes.set(xlabel="position along the move of the mean embedding", ylabel="messages")
save(axes, "text_drift")
