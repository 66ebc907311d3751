"""A class-conditional generator of Fashion-MNIST (Zalando Research, MIT licence).

The data comes from Debian's dataset-fashion-mnist, or from a folder of the original files.
Run it again after a stop and it resumes. It needs matplotlib.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
from matplotlib import image

import discrepancy_core as dc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, nargs="?", default="/usr/share/datasets/fashion-mnist")
parser.add_argument("--steps", type=int, default=3000)
parser.add_argument("--out", type=Path, default="out/fashion")
given = parser.parse_args()

pixels, labels = (
    np.frombuffer(gzip.decompress((given.folder / name).read_bytes()), np.uint8, offset=header)
    for name, header in (("train-images-idx3-ubyte.gz", 16), ("train-labels-idx1-ubyte.gz", 8))
)
images = pixels.reshape(-1, 28, 28)
fit = dc.fit(images, "gan", labels=labels, steps=given.steps, checkpoint=given.out)

# A column for each class.
samples = fit.sample(60, labels=np.tile(np.arange(10), 6)).reshape(6, 10, 28, 28)
sheet = samples.transpose(0, 2, 1, 3).reshape(6 * 28, 10 * 28)
image.imsave(given.out / "samples.png", sheet.repeat(2, 0).repeat(2, 1), cmap="gray_r")
print(f"Wrote {given.out / 'samples.png'}")
