"""Each side of a case prepares its data and returns the call to time.

Imports are inside the sides, so that a process holds only what its side needs.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np


def pair(rows, columns, shift=0.0, dtype=np.float64, seed=0):
    x, y = np.random.default_rng(seed).standard_normal((2, rows, columns), dtype)
    y[:, 0] += shift
    return x, y


def our_test(method, permutations, *data):
    from discrepancy_core import two_sample_test

    x, y = pair(*data)
    return lambda: f"p = {two_sample_test(x, y, method, permutations=permutations).p_value:.2g}"


def pted_test(rows, columns, tensors):
    import torch
    from pted import pted

    x, y = (
        torch.tensor(each, dtype=torch.float32) if tensors else each for each in pair(rows, columns)
    )
    return lambda: f"p = {pted(x, y, permutations=999, two_tailed=False, rng=0):.2g}"


def direct_fuse(rows, columns):
    from direct_fuse import p_value

    x, y = pair(rows, columns)
    return lambda: f"p = {float(p_value(x, y)):.2g}"


def our_independence(method, permutations, *data):
    from discrepancy_core import independence_test

    x, y = pair(*data)
    return lambda: f"p = {independence_test(x, y, method, permutations=permutations).p_value:.2g}"


def dcor_test(permutations, *data):
    from dcor.independence import distance_covariance_test as test

    x, y = pair(*data)
    return lambda: f"p = {test(x, y, num_resamples=permutations, random_state=0).pvalue:.2g}"


def dcor_loop(algorithm, permutations, *data):
    """No test of the package uses its n log n algorithms for one column, but a loop can."""
    from dcor import u_distance_covariance_sqr

    x, y = (each[:, 0] for each in pair(*data))
    rng, statistic = np.random.default_rng(0), partial(u_distance_covariance_sqr, method=algorithm)

    def call():
        shuffled = [statistic(x, rng.permutation(y)) for _ in range(permutations)]
        return f"p = {np.mean(np.array([np.inf, *shuffled]) >= statistic(x, y)):.2g}"

    return call


def hyppo_test(method, permutations, *data):
    from hyppo.independence import Dcorr, Hsic

    x, y = pair(*data)
    warnings.filterwarnings("ignore", "The number of replications is low")
    test = Hsic if method == "hsic" else Dcorr
    return lambda: f"p = {test().test(x, y, reps=permutations, auto=False).pvalue:.2g}"


def power(side, rows=65_536, columns=32, shift=0.03):
    """One test a call, on new data; the note is the share of rejections so far."""
    if side == "ours":
        import discrepancy_core as dc

        def rejects(x, y):
            return dc.two_sample_test(x, y, "mmd-adaptive").p_value <= 0.05
    else:
        from goodpoints.ctt import ctt

        def rejects(x, y):
            return ctt(
                x, y, g=side, lam=(2.0 * columns) ** 0.5, null_seed=0, statistic_seed=0
            ).rejects

    pairs, found = [pair(rows, columns, shift, seed=seed) for seed in range(20)], []

    def call():
        found.extend(rejects(*each) for each in pairs)
        return f"power {np.mean(found):.2f}"

    return call


def our_fit(width, batch, steps):
    import equinox as eqx
    import jax

    import discrepancy_core as dc

    data, (first, second) = pair(5000, 2)[0], jax.random.split(jax.random.key(0))
    generator = dc.Pushforward(eqx.nn.MLP(2, 2, width, 3, key=first), 2)
    critic = eqx.nn.MLP(2, "scalar", width, 3, key=second)

    def call():
        dc.fit(
            data,
            "wgan-gp",
            generator=generator,
            critic=critic,
            steps=steps,
            batch_size=batch,
            critic_steps=5,
        )

    return call


def torch_fit(width, batch, steps, device="cpu"):
    from torch_wgan import train

    return lambda: train(pair(5000, 2)[0], width, batch, steps, device) and None


def ceiling(multiplications, side=2048):
    """So many multiplications, as one large float32 product after another."""
    import jax
    import jax.numpy as jnp

    square = jnp.ones((side, side))

    def call():
        for _ in range(round(multiplications / side**3)):
            jax.block_until_ready(jnp.matmul(square, square, precision="highest"))

    return call


def fit_ceiling(width, batch, steps):
    """Through two square layers, a step passes 60 batches: ten for each critic update with its
    penalty, five to draw the fakes, and five for the generator's update.
    """
    return ceiling(steps * 60 * batch * 2 * width**2)


def our_loss(name, settings, rows, columns, gradient=False):
    import jax

    import discrepancy_core as dc

    (x, y), method = jax.device_put(pair(rows, columns, 0.5)), dc.method(name, **settings)
    call = jax.jit(
        jax.value_and_grad(method.value) if gradient else lambda *xy: (method.value(*xy),)
    )
    return lambda: f"{float(jax.block_until_ready(call(x, y))[0]):.4f}"


def pot_sinkhorn(rows, columns, epsilon, tolerance=1e-4):
    import ot

    (x, y), mass = pair(rows, columns, 0.5), ot.unif(rows)

    def solve(a, b):
        # POT stops on the Euclidean norm of the error, ours on its sum.
        costs, stop = ot.dist(a, b), tolerance / rows**0.5
        _, log = ot.sinkhorn(mass, mass, costs, epsilon, numItermax=10**5, stopThr=stop, log=True)
        return epsilon * mass @ np.log(log["u"] * log["v"] / mass**2)

    return lambda: f"{solve(x, y) - solve(x, x) / 2 - solve(y, y) / 2:.4f}"


def ott_gradient(rows, columns, epsilon):
    import jax
    from ott.geometry.pointcloud import PointCloud
    from ott.tools.sinkhorn_divergence import sinkhorn_divergence

    def value(x, y):
        return sinkhorn_divergence(
            PointCloud, x, y, epsilon=epsilon, solve_kwargs={"threshold": 1e-4}
        )[0]

    (x, y), call = jax.device_put(pair(rows, columns, 0.5)), jax.jit(jax.value_and_grad(value))
    return lambda: f"{float(jax.block_until_ready(call(x, y))[0]):.4f}"


def pot_sliced(rows, columns):
    import ot

    x, y = pair(rows, columns, 0.5)
    return lambda: f"{ot.sliced_wasserstein_distance(x, y, n_projections=100, p=2, seed=0):.4f}"


def pot_exact(rows, columns):
    import ot

    x, y = pair(rows, columns, 0.5)
    return lambda: f"{ot.emd2([], [], ot.dist(x, y, 'euclidean'), numItermax=10**9):.4f}"


def our_estimate(name, rows, columns):
    from discrepancy_core import estimate

    x, y = pair(rows, columns, 0.5)
    return lambda: f"{estimate(x, y, name).value:.4f}"


def tables(rows, columns):
    """Two CSV files of numbers, a category and a date. They last as long as the folder."""
    import polars as pl

    folder = tempfile.TemporaryDirectory()
    for name, values in zip("ab", pair(rows, columns, 0.1), strict=True):
        pl.DataFrame(values.round(4)).with_columns(
            "kind " + pl.nth(0).round().cast(pl.String).alias("kind"),
            (20_000 + 99 * pl.nth(1)).cast(pl.Int32).cast(pl.Date).alias("day"),
        ).drop(pl.nth(0, 1)).write_csv(Path(folder.name, f"{name}.csv"))
    return folder


def process(command, rows, columns=10):
    """A whole process on two files, start-up included."""
    folder, quiet = tables(rows, columns), os.environ | {"DO_NOT_TRACK": "1"}
    run = partial(subprocess.check_output, command, text=True, env=quiet)
    return lambda: run(cwd=folder.name).partition("\n")[0][:60]


def our_command(line, *size):
    return process([Path(sys.executable).with_name("discrepancy"), *line.split()], *size)


def evidently_report(rows):
    script = Path(__file__).with_name("evidently_report.py")
    return process([os.environ["EVIDENTLY_PYTHON"], script], rows)


CASES = {}
for size in ((700, 8), (700, 100), (2100, 32), (5000, 8), (5000, 100)):
    CASES["energy {} × {}".format(*size)] = {
        "ours": partial(our_test, "energy", 999, *size),
        "pted, NumPy": partial(pted_test, *size, False),
        "pted, float32 tensors": partial(pted_test, *size, True),
    }
CASES["energy 50000 × 8"] = {"ours": partial(our_test, "energy", 999, 50_000, 8)}
for rows in (500, 2000):
    CASES[f"fuse {rows} × 32"] = {
        "ours": partial(our_test, "mmd-fuse", 2000, rows, 32),
        "direct MMD-FUSE": partial(direct_fuse, rows, 32),
        "our mmd-adaptive": partial(our_test, "mmd-adaptive", 2000, rows, 32),
    }
# The peers take seconds a shuffle at the larger sizes, so those have fewer.
for count, *size in ((999, 50, 1), (999, 250, 10), (199, 1000, 1), (99, 2000, 30), (99, 20_000, 1)):
    sides = {
        "ours": partial(our_independence, "dcor", count, *size),
        "our hsic": partial(our_independence, "hsic", count, *size),
    }
    if size[0] <= 2000:
        sides["dcor"] = partial(dcor_test, count, *size)
    if size[1] == 1:
        sides["dcor, AVL loop"] = partial(dcor_loop, "avl", count, *size)
    CASES["independence {} × {}, {} shuffles".format(*size, count)] = sides
    if size[0] <= 1000:
        CASES["hyppo {} × {}, {} shuffles".format(*size, count)] = {
            "ours": sides["our hsic"],
            "hyppo, Hsic": partial(hyppo_test, "hsic", count, *size),
            "hyppo, Dcorr": partial(hyppo_test, "dcor", count, *size),
        }
for rows in (100_000, 1_000_000):
    CASES[f"adaptive {rows} × 32"] = {
        "ours": partial(our_test, "mmd-adaptive", 999, rows, 32, 0.02)
    }
CASES["power, 20 tests of 65536 × 32"] = {"ours": partial(power, "ours")} | {
    f"CTT, g = {g}": partial(power, g) for g in (1, 2)
}
for size in ((64, 128, 2000), (160, 192, 500), (512, 256, 100)):
    CASES["fit width {}, batch {}, {} steps".format(*size)] = {
        "ours": partial(our_fit, *size),
        "PyTorch": partial(torch_fit, *size),
        "matrix products alone": partial(fit_ceiling, *size),
    }
for columns, epsilon in ((2, 0.1), (16, 1.0)):
    ours = partial(our_loss, "sinkhorn", {"epsilon": epsilon}, 3000, columns)
    CASES[f"sinkhorn 3000 × {columns}, ε = {epsilon}"] = {
        "ours": ours,
        "POT": partial(pot_sinkhorn, 3000, columns, epsilon),
    }
CASES["sinkhorn gradient 3000 × 16"] = {
    "ours": partial(ours, gradient=True),
    "ott-jax": partial(ott_gradient, 3000, 16, 1.0),
}
CASES["sinkhorn 50000 × 8"] = {"ours": partial(our_loss, "sinkhorn", {}, 50_000, 8)}
sliced = partial(our_loss, "sliced-wasserstein", {"p": 2, "projections": 100}, 60_000, 24)
CASES["sliced 60000 × 24"] = {
    "ours": sliced,
    "POT": partial(pot_sliced, 60_000, 24),
    "ours, with the gradient": partial(sliced, gradient=True),
}
CASES["exact 2000 × 8"] = {
    "ours": partial(our_estimate, "wasserstein", 2000, 8),
    "POT": partial(pot_exact, 2000, 8),
}
for name in ("mmd", "kl", "wgan-certified"):
    CASES[f"estimate {name} 10000 × 8"] = {"ours": partial(our_estimate, name, 10_000, 8)}
COMPARE = "compare a.csv b.csv --report report.html"
for rows in (5000, 500_000):
    CASES[f"command compare {rows} × 10"] = {
        "ours": partial(our_command, COMPARE, rows),
        "evidently": partial(evidently_report, rows),
    }
CASES["command compare 1000000 × 30"] = {"ours": partial(our_command, COMPARE, 1_000_000, 30)}

# `nox -s gpu` runs these, and a plain run leaves them out.
CASES["accelerator: energy 100000 × 32"] = {
    "ours": partial(our_test, "energy", 999, 100_000, 32),
    "matrix products alone": partial(ceiling, 200_000**2 / 2 * 1000, 8192),
}
CASES["accelerator: fit width 512, batch 256, 1000 steps"] = {
    "ours": partial(our_fit, 512, 256, 1000),
    "PyTorch": partial(torch_fit, 512, 256, 1000, "cuda"),
}
CASES["accelerator: sinkhorn gradient 10000 × 16"] = {
    "ours": partial(our_loss, "sinkhorn", {"epsilon": 1.0}, 10_000, 16, gradient=True),
    "ott-jax": partial(ott_gradient, 10_000, 16, 1.0),
}
