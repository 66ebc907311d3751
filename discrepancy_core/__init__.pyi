from ._backend.checks import checked, whole
from ._backend.devices import map_over_devices, replicated, split_rows
from ._backend.keys import Seed
from ._data.batch import Batch
from ._data.reading import Data
from ._data.results import Estimate, Exact, Kind, TestResult
from ._data.sample import Sample
from ._data.scaling import Scaling
from ._networks.gated import Gated
from ._networks.pushforward import Pushforward
from ._pieces.algorithms import (
    ConditionalEstimator,
    ConditionalTester,
    Estimator,
    IndependenceTester,
    InformationEstimator,
    Tester,
)
from ._pieces.constraints.activation import DomainActivation
from ._pieces.constraints.clipping import WeightClipping
from ._pieces.constraints.orthonormal import Orthonormal
from ._pieces.constraints.penalty import GradientPenalty
from ._pieces.constraints.spectral import SpectralNorm
from ._pieces.discrepancy import Discrepancy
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
from ._pieces.learner import Learner
from ._pieces.modules import with_state
from ._pieces.objective import Objective, ObjectiveState
from ._pieces.pairs import Separable
from ._pieces.protocols import Constraint, Critic, Generator
from ._pieces.recipe import Recipe
from ._training.fitted import Fit
from ._training.history import History
from ._training.loop import DivergedError
from ._training.trainer import Trainer, TrainState
from ._verbs.algorithms.sample_critic import train_critic
from ._verbs.audit import Audit, audit
from ._verbs.estimate import estimate
from ._verbs.fit import fit
from ._verbs.independence_test import independence_test
from ._verbs.load import load
from ._verbs.mutual_information import mutual_information
from ._verbs.registry import Factory, MethodInfo, MethodLike, hookimpl, method, methods
from ._verbs.resampling import Units, p_value
from ._verbs.splits import split
from ._verbs.two_sample_test import two_sample_test

__all__ = [
    "IPM",
    "KL",
    "AbstractFDivergence",
    "Audit",
    "Batch",
    "ConditionalEstimator",
    "ConditionalTester",
    "Constraint",
    "Critic",
    "Data",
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
    "Learner",
    "MaxMin",
    "MethodInfo",
    "MethodLike",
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
    "audit",
    "checked",
    "estimate",
    "fit",
    "hookimpl",
    "independence_test",
    "load",
    "map_over_devices",
    "method",
    "methods",
    "mutual_information",
    "p_value",
    "replicated",
    "split",
    "split_rows",
    "train_critic",
    "two_sample_test",
    "whole",
    "with_state",
]
