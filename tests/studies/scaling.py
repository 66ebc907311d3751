"""Work, memory and bytes exchanged on each device, read from compiled programs. Nothing is run.

XLA counts the body of a loop once, so each program here is one step or one tile, and the loops
over blocks of rows are turned into a single block.
"""

import math
import re
from typing import NamedTuple
from unittest import mock

import equinox as eqx
import jax
import jax.numpy as jnp

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_core._backend.devices import spread
from discrepancy_core._networks.defaults import Blueprint
from discrepancy_plugins.mmd import Distance
from discrepancy_plugins.mmd._discrepancy import _Anchored
from discrepancy_plugins.mmd._permute import _forms
from discrepancy_plugins.transport._problem import Limits, Problem

# The model's machine: each device's arithmetic, its link, and the cost of starting an exchange.
FLOPS, BYTES, LATENCY = 30e12, 25e9, 20e-6
COLLECTIVE = re.compile(
    r"= (.*?) (?:all-reduce|all-gather|all-to-all|reduce-scatter|collective-permute)(?:-start)?\("
)


class Cost(NamedTuple):
    flops: float
    memory: int
    exchanged: int
    exchanges: int

    @property
    def seconds(self):
        # A ring passes each byte twice.
        return self.flops / FLOPS + 2 * self.exchanged / BYTES + self.exchanges * LATENCY


def floats(*shape):
    return jax.ShapeDtypeStruct(shape, jnp.float32)


def training(width=512, batch=32_768):
    key, blueprint = jax.random.key(0), Blueprint((8,), 0, width, 1, False)
    trainer = dc.Trainer(dc.method("wgan-gp"), 1000)
    state = eqx.filter_eval_shape(
        lambda: trainer.init(blueprint.generator(key), blueprint.critic(key))
    )
    arrays, rest = eqx.partition(state, lambda leaf: isinstance(leaf, jax.ShapeDtypeStruct))

    def step(arrays, data):
        after = trainer.step(eqx.combine(arrays, rest), data)
        return dc.replicated(eqx.filter(after, eqx.is_array))

    return step, arrays, floats(1, batch, 8)


def permutations(size=16_384):
    rows, flags = floats(size, 32), jax.ShapeDtypeStruct((1000, size), bool)
    where = jax.ShapeDtypeStruct((3,), jnp.int32)
    return _forms, _Anchored(Distance()), rows, rows, flags, flags, floats(), where


def sinkhorn(rows=100_000):
    def iteration(x, y, mass):
        problem = Problem(extend.squared_distances, x, y, mass, mass)
        sweep = problem.sweeper(lambda block: jnp.exp(-problem.costs(block, y)))
        return dc.replicated(sweep(lambda _, k, a: (a / (k @ mass) @ k, None), None)[0])

    return iteration, floats(rows, 8), floats(rows, 8), floats(rows)


def contrastive(rows=32_768):
    gradient = jax.grad(dc.method("infonce").value, (0, 1))
    return lambda x, y: dc.split_rows(gradient(x, y)), floats(rows, 128), floats(rows, 128)


def cost(program, devices):
    mesh = jax.sharding.Mesh(jax.devices("cpu")[:devices], ("any",))
    with (
        spread(mesh, dc.KL()),
        mock.patch(
            "discrepancy_plugins.transport._problem._limits", lambda: Limits(1 << 60, 1 << 60)
        ),
        mock.patch("discrepancy_core._pieces.information._SCORES_A_BLOCK", 1 << 60),
    ):
        function, *arguments = program()
        compiled = jax.jit(function).lower(*arguments).compile()
    results = COLLECTIVE.findall(compiled.as_text())
    arrays = re.findall(r"[a-z]+(\d*)\[([\d,]*)\]", " ".join(results))
    exchanged = sum(
        int(bits or 8) // 8 * math.prod(map(int, filter(None, shape.split(","))))
        for bits, shape in arrays
    )
    memory = compiled.memory_analysis().temp_size_in_bytes
    return Cost(compiled.cost_analysis()["flops"], memory, exchanged, len(results))


PROGRAMS = {
    "WGAN-GP step, width 512, batch 32,768": training,
    "tile of 16,384 rows, 999 permutations": permutations,
    "Sinkhorn iteration, 100,000 rows": sinkhorn,
    "InfoNCE gradient, batch 32,768": contrastive,
}

if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", 64)
    print(
        "| Program | Devices | GFLOP | Working MiB | KiB exchanged | Exchanges | Speed-up (model) |"
    )
    print("|---" * 7 + "|")
    for name, program in PROGRAMS.items():
        costs = {devices: cost(program, devices) for devices in (1, 4, 8, 64)}
        for devices, each in costs.items():
            print(
                f"| {name if devices == 1 else ''} | {devices} | {each.flops / 1e9:.3g} | "
                f"{each.memory / 2**20:,.0f} | {each.exchanged / 2**10:,.0f} | {each.exchanges} | "
                f"{costs[1].seconds / each.seconds:.1f} |",
                flush=True,
            )
