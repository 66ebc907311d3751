from ._backend.checks import checked, one_of, positive, whole
from ._backend.devices import (
    device_count,
    map_over_devices,
    on_cpu,
    replicated,
    split_rows,
    to_devices,
)
from ._backend.keys import Seed, as_key
from ._backend.streams import host_rng
from ._data.batch import Batch
from ._data.distances import distances, largest, pairwise, squared_distances, squared_mmd
from ._data.files import atomic_write
from ._data.reading import read_pair, read_values
from ._data.results import Estimate, Exact, Kind, TestResult, normal_interval
from ._data.sample import Sample
from ._data.scaling import Scaling
from ._networks.gated import Gated
from ._networks.pushforward import Pushforward
from ._pieces.constraints.activation import DomainActivation
from ._pieces.constraints.clipping import WeightClipping
from ._pieces.constraints.orthonormal import Orthonormal
from ._pieces.constraints.penalty import GradientPenalty
from ._pieces.constraints.spectral import SpectralNorm
from ._pieces.divergences.base import AbstractFDivergence
from ._pieces.divergences.derived import FDivergence
from ._pieces.divergences.means import IPM, DonskerVaradhan
from ._pieces.divergences.named import (
    KL,
    Hellinger,
    Jeffreys,
    JensenShannon,
    Neyman,
    Pearson,
    Power,
    ReverseKL,
    TotalVariation,
)
from ._pieces.information import Information
from ._pieces.layers import MaxMin
from ._pieces.modules import trace_floats, with_state
from ._pieces.objective import Objective, ObjectiveState
from ._pieces.pairs import Separable
from ._pieces.protocols import (
    Constraint,
    Critic,
    Discrepancy,
    Estimator,
    Generator,
    IndependenceTester,
    InformationEstimator,
    Tester,
)
from ._pieces.recipe import Recipe
from ._training.fitted import Fit, load
from ._training.history import History
from ._training.trainer import Trainer, TrainState
from ._verbs.audit import Audit, audit
from ._verbs.drive import DivergedError
from ._verbs.estimate import estimate
from ._verbs.fit import fit
from ._verbs.independence import independence_test
from ._verbs.information import mutual_information
from ._verbs.registry import Factory, MethodInfo, hookimpl, method, methods
from ._verbs.resampling import Units, p_value
from ._verbs.sample_critic import train_critic
from ._verbs.splits import split
from ._verbs.two_sample import two_sample_test

__all__ = [
    "IPM",
    "KL",
    "AbstractFDivergence",
    "Audit",
    "Batch",
    "Constraint",
    "Critic",
    "Discrepancy",
    "DivergedError",
    "DomainActivation",
    "DonskerVaradhan",
    "Estimate",
    "Estimator",
    "Exact",
    "FDivergence",
    "Factory",
    "Fit",
    "Gated",
    "Generator",
    "GradientPenalty",
    "Hellinger",
    "History",
    "IndependenceTester",
    "Information",
    "InformationEstimator",
    "Jeffreys",
    "JensenShannon",
    "Kind",
    "MaxMin",
    "MethodInfo",
    "Neyman",
    "Objective",
    "ObjectiveState",
    "Orthonormal",
    "Pearson",
    "Power",
    "Pushforward",
    "Recipe",
    "ReverseKL",
    "Sample",
    "Scaling",
    "Seed",
    "Separable",
    "SpectralNorm",
    "TestResult",
    "Tester",
    "TotalVariation",
    "TrainState",
    "Trainer",
    "Units",
    "WeightClipping",
    "as_key",
    "atomic_write",
    "audit",
    "checked",
    "device_count",
    "distances",
    "estimate",
    "fit",
    "hookimpl",
    "host_rng",
    "independence_test",
    "largest",
    "load",
    "map_over_devices",
    "method",
    "methods",
    "mutual_information",
    "normal_interval",
    "on_cpu",
    "one_of",
    "p_value",
    "pairwise",
    "positive",
    "read_pair",
    "read_values",
    "replicated",
    "split",
    "split_rows",
    "squared_distances",
    "squared_mmd",
    "to_devices",
    "trace_floats",
    "train_critic",
    "two_sample_test",
    "whole",
    "with_state",
]
