from ._backend.checks import one_of, positive
from ._backend.devices import device_count, on_cpu, to_devices
from ._backend.keys import as_key
from ._backend.streams import host_rng
from ._backend.tracing import trace_floats
from ._data.distances import distances, largest, pairwise, squared_distances, squared_mmd
from ._data.files import atomic_write
from ._data.ranks import middle_ranks, rank_transform
from ._data.reading import DataPair, read_pair, read_values
from ._data.results import Score, normal_interval
from ._data.sample import Subset, Subsets
from ._networks.mixtures import GaussianMixture
from ._pieces.families.base import Calibration, Family, Validation
from ._pieces.families.contrastive import ContrastiveBound
from ._pieces.families.features import FeatureDistance
from ._pieces.families.metric import LipschitzMetric
from ._pieces.families.ratio import KLBound, RatioBound
from ._pieces.learner import Model, Task, Training
from ._pieces.objective import Rows
from ._verbs.cross_fitting import CrossFit, cross_fit, out_of_fold
from ._verbs.splits import Split, group_folds

__all__ = [
    "Calibration",
    "ContrastiveBound",
    "CrossFit",
    "DataPair",
    "Family",
    "FeatureDistance",
    "GaussianMixture",
    "KLBound",
    "LipschitzMetric",
    "Model",
    "RatioBound",
    "Rows",
    "Score",
    "Split",
    "Subset",
    "Subsets",
    "Task",
    "Training",
    "Validation",
    "as_key",
    "atomic_write",
    "cross_fit",
    "device_count",
    "distances",
    "group_folds",
    "host_rng",
    "largest",
    "middle_ranks",
    "normal_interval",
    "on_cpu",
    "one_of",
    "out_of_fold",
    "pairwise",
    "positive",
    "rank_transform",
    "read_pair",
    "read_values",
    "squared_distances",
    "squared_mmd",
    "to_devices",
    "trace_floats",
]
