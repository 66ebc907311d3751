from ._audit import Audit, audit
from ._batch import Batch
from ._checks import checked, one_of, positive, whole
from ._constraints.activation import DomainActivation
from ._constraints.clipping import WeightClipping
from ._constraints.orthonormal import Orthonormal
from ._constraints.penalty import GradientPenalty
from ._constraints.spectral import SpectralNorm
from ._devices import device_count, map_over_devices, on_cpu, replicated, split_rows, to_devices
from ._distances import distances, largest, pairwise, squared_distances, squared_mmd
from ._divergences.base import AbstractFDivergence
from ._divergences.derived import FDivergence
from ._divergences.means import IPM, DonskerVaradhan
from ._divergences.named import (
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
from ._fitted import Fit, load
from ._information import Information
from ._layers import MaxMin
from ._modules import trace_floats, with_state
from ._networks.gated import Gated
from ._networks.pushforward import Pushforward
from ._objective import Objective, ObjectiveState
from ._pairs import Separable
from ._permutations import Units, p_value
from ._protocols import (
    Constraint,
    Critic,
    Discrepancy,
    Estimator,
    Generator,
    IndependenceTester,
    InformationEstimator,
    Tester,
)
from ._random import Seed, as_key
from ._recipe import Recipe
from ._registry import Factory, MethodInfo, hookimpl, method, methods
from ._results import Estimate, Exact, Kind, TestResult, normal_interval
from ._sample import Sample
from ._samples import read_pair, read_values
from ._scaling import Scaling
from ._storage.files import atomic_write
from ._streams import host_rng
from ._training.history import History
from ._training.trainer import Trainer, TrainState
from ._verbs.drive import DivergedError
from ._verbs.estimate import estimate
from ._verbs.fit import fit
from ._verbs.held_out import train_critic
from ._verbs.independence import independence_test
from ._verbs.information import mutual_information
from ._verbs.splitting import split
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
