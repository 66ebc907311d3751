"""The one way from a verb's arguments to the algorithm that runs, and to the devices it runs on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import PRNGKeyArray

from .._backend.devices import off_mesh, spread
from .._backend.hosts import check_hosts_agree
from .._backend.keys import Seed, as_key
from .._data.sample import Sample
from .._pieces.algorithms import Estimator, IndependenceTester, InformationEstimator, Tester
from .._pieces.discrepancy import Discrepancy
from .._pieces.information import Information
from .._pieces.learner import Learner
from .._pieces.objective import Objective
from .algorithms.estimates import cross_fitted_estimate, plug_in_estimate
from .algorithms.fixed_critic import is_fixed, on_features
from .algorithms.game import plan_game
from .algorithms.independence import held_out_independence_test, repeated_estimate_test
from .algorithms.information import cross_fitted_information
from .algorithms.learning import plan_learning
from .algorithms.slope_units import keeps_data_units, saying_units
from .algorithms.two_sample import held_out_test, permutation_test
from .intervals import never_certain, through_critic
from .registry import Method, MethodLike, resolve

Algorithm = Callable[..., Any]


@dataclass(frozen=True)
class Call:
    """A verb's method and key, ready to run.

    Attributes:
        method: The method that the caller named or gave.
        algorithm: Takes the samples, then `key=` and the verb's settings.
        key: The caller's key, as a typed one that lies on no mesh.
    """

    method: Method
    algorithm: Algorithm
    key: PRNGKeyArray

    @contextmanager
    def on(self, mesh: Mesh | None, *data: Any) -> Iterator[None]:
        """Spread the work inside over `mesh`, once its hosts agree on the key and the `data`."""
        key_words = None if mesh is None else np.asarray(jax.random.key_data(self.key))
        with spread(mesh, _worker(self.method)):
            if mesh is not None:
                check_hosts_agree(key_words, *data)
            yield


def dispatch(verb: str, method: MethodLike, key: Seed, critic: Any = None) -> Call:
    """Find the algorithm by which `method` serves `verb`, or refuse the pairing."""
    found, critic, key = off_mesh((resolve(method, verb), critic, as_key(key)))
    if critic is not None and not isinstance(found, Objective | Information):
        raise ValueError(f"{type(found).__name__} takes no critic of yours. Leave critic= out.")
    return Call(found, _algorithm(verb, found, critic), key)


def _algorithm(verb: str, method: Method | Discrepancy, critic: Any) -> Algorithm:
    """The first case that applies. A method's own algorithm comes before the core's."""
    match verb, method:
        case "fit", Learner() as learner:
            return partial(plan_learning, learner)
        case "fit", Objective() as objective:
            return partial(plan_game, objective)

        case "mutual_information" | "independence_test", Objective() as objective:
            return _algorithm(verb, Information(objective), critic)
        case _, Objective(needs_critic=False) as objective if critic is None:
            return _algorithm(verb, objective.discrepancy, None)
        case _, Objective(needs_critic=False) as objective if is_fixed(critic):
            return partial(on_features, objective, critic, _algorithm(verb, objective, None))

        case "estimate", Estimator() as own:
            return never_certain(_on_vectors(own.estimate))
        case "estimate", Discrepancy() as discrepancy:
            return never_certain(_on_vectors(partial(plug_in_estimate, discrepancy)))
        case "estimate", Objective() as objective:
            algorithm = through_critic(partial(cross_fitted_estimate, objective, critic))
            return saying_units(objective, algorithm, in_data_units=keeps_data_units(objective))

        case "two_sample_test", (Tester() | Discrepancy()) as reader:
            return _on_vectors(_test_of(reader))
        case "two_sample_test", Objective() as objective:
            algorithm = partial(held_out_test, objective, critic, _test_of(objective.discrepancy))
            return saying_units(objective, algorithm)

        case "mutual_information", InformationEstimator() as own:
            return never_certain(_on_vectors(own.mutual_information))
        case "mutual_information", Information() as information:
            algorithm = through_critic(partial(cross_fitted_information, information, critic))
            return saying_units(information.objective, algorithm)

        case "independence_test", IndependenceTester() as own:
            return _on_vectors(own.independence_test)
        case "independence_test", Information() as information:
            algorithm = partial(held_out_independence_test, information, critic)
            return saying_units(information.objective, algorithm)
        case "independence_test", InformationEstimator() as own:
            return _on_vectors(partial(repeated_estimate_test, own.mutual_information))
    raise ValueError(f"{type(method).__name__} has no algorithm for {verb}.")


def _test_of(reader: Tester | Discrepancy) -> Algorithm:
    """The test of rows, or of a critic's outputs, that needs no training."""
    return reader.test if isinstance(reader, Tester) else partial(permutation_test, reader)


def _on_vectors(algorithm: Algorithm) -> Algorithm:
    """Only a critic reads an example in its own shape."""

    def flattened(x: Sample, y: Sample, **settings: Any) -> Any:
        return algorithm(x.flat(), y.flat(), **settings)

    return flattened


def _worker(method: Method) -> Any:
    """The object that does the arithmetic, and so says whether it `splits` over devices."""
    objective = method.objective if isinstance(method, Information) else method
    return objective.discrepancy if isinstance(objective, Objective) else objective
