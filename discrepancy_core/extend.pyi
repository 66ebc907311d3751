from ._backend.checks import one_of, positive
from ._backend.devices import device_count, on_cpu, one_device, to_devices
from ._backend.keys import as_key
from ._backend.streams import host_rng
from ._backend.tracing import trace_floats
from ._data.dependence import Dependence, find_dependence, find_paired_dependence
from ._data.distances import distances, largest, pairwise, squared_distances, squared_mmd
from ._data.files import atomic_write, read_file, write_file
from ._data.frames import column_names
from ._data.groups import clustered_variance, few_groups_factor, mean_score, two_sample_variance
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
from ._verbs.algorithms.pair_critic import PairScore, TrainedPairCritic, scaled, train_pair_critic
from ._verbs.cross_fitting import CrossFit, cross_fit, out_of_fold
from ._verbs.shuffles import independent_pairs, shuffle_test, unpaired
from ._verbs.splits import Split, deal_groups, group_folds, pair_folds

__all__ = [
    "Calibration",
    "ContrastiveBound",
    "CrossFit",
    "DataPair",
    "Dependence",
    "Family",
    "FeatureDistance",
    "GaussianMixture",
    "KLBound",
    "LipschitzMetric",
    "Model",
    "PairScore",
    "RatioBound",
    "Rows",
    "Score",
    "Split",
    "Subset",
    "Subsets",
    "Task",
    "TrainedPairCritic",
    "Training",
    "Validation",
    "as_key",
    "atomic_write",
    "clustered_variance",
    "column_names",
    "cross_fit",
    "deal_groups",
    "device_count",
    "distances",
    "few_groups_factor",
    "find_dependence",
    "find_paired_dependence",
    "group_folds",
    "host_rng",
    "independent_pairs",
    "largest",
    "mean_score",
    "middle_ranks",
    "normal_interval",
    "on_cpu",
    "one_device",
    "one_of",
    "out_of_fold",
    "pair_folds",
    "pairwise",
    "positive",
    "rank_transform",
    "read_file",
    "read_pair",
    "read_values",
    "scaled",
    "shuffle_test",
    "squared_distances",
    "squared_mmd",
    "to_devices",
    "trace_floats",
    "train_pair_critic",
    "two_sample_variance",
    "unpaired",
    "write_file",
]
