"""Finding the methods that plugins offer. Nothing is imported until a name is asked for."""

import contextlib
import difflib
import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Annotated, Any, TypeAlias

import pluggy

from .._backend.checks import CHECKED_WHEN_READ
from .._backend.notices import warn
from .._pieces.algorithms import Estimator, IndependenceTester, InformationEstimator, Tester
from .._pieces.discrepancy import Discrepancy
from .._pieces.information import Information
from .._pieces.learner import Learner
from .._pieces.objective import Objective
from .._training.learned_model import Origin

_GROUP = "discrepancy"
hookimpl = pluggy.HookimplMarker(_GROUP)
"""Marks a plugin's `discrepancy_methods`, which maps each method's name to its `Factory`."""

Method: TypeAlias = (
    Objective
    | Information
    | Estimator
    | Tester
    | InformationEstimator
    | IndependenceTester
    | Learner
)

MethodLike: TypeAlias = Annotated[str | Discrepancy | Method, CHECKED_WHEN_READ]
"""What a verb takes as its method: a registered name, a plugin's method, or a composition."""

Factory: TypeAlias = Callable[..., Method]
"""Builds a method from keyword settings, all of which have defaults."""

# The protocols by which a method brings its own algorithm for each verb.
_PROTOCOLS = {
    "estimate": Estimator,
    "two_sample_test": Tester,
    "fit": Learner,
    "mutual_information": InformationEstimator,
    "independence_test": InformationEstimator | IndependenceTester,
}


class _Hooks:
    @pluggy.HookspecMarker(_GROUP)
    def discrepancy_methods(self) -> Mapping[str, Factory]:
        """Each method's name and the function that builds it from keyword settings.

        The function must work with no arguments. Its docstring's first line is the summary.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class MethodInfo:
    """What `methods` says of one method.

    Attributes:
        distribution: The plugin that offers it.
        verbs: The names of the verbs that accept it.
        summary: The first line of its docstring.
    """

    distribution: str
    verbs: tuple[str, ...]
    summary: str


@dataclass(frozen=True)
class _Catalogue:
    offers: dict[str, list[tuple[str, Factory]]]
    broken: list[str]


@functools.cache
def _catalogue() -> _Catalogue:
    catalogue = _Catalogue({}, [])
    for entry in entry_points(group=_GROUP):
        distribution = entry.dist.name if entry.dist else entry.value
        # A manager each, so that one plugin's failure cannot hide another's methods.
        manager = pluggy.PluginManager(_GROUP)
        manager.add_hookspecs(_Hooks)
        try:
            manager.register(entry.load(), entry.name)
            manager.check_pending()
            for offered in manager.hook.discrepancy_methods():
                for name, factory in offered.items():
                    catalogue.offers.setdefault(name, []).append((distribution, factory))
        except (Exception, SystemExit) as error:
            catalogue.broken.append(_failure(distribution, error))
    return catalogue


def _failure(distribution: str, error: BaseException) -> str:
    return (
        f"The plugin {distribution} failed to load ({type(error).__name__}: {error}). "
        "Reinstall it, or remove it with pip uninstall."
    )


def _offer(name: str) -> tuple[str, Factory]:
    catalogue = _catalogue()
    if name not in catalogue.offers:
        installed = sorted(catalogue.offers)
        near = difflib.get_close_matches(name.lower(), installed, cutoff=0.5)
        hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
        raise ValueError(
            f"No installed method is named {name!r}.{hint} Installed: "
            f"{', '.join(installed) or 'none'}. Methods come from plugins; in a clone of the "
            "project, install one with: pip install . ./plugins/NAME"
            + "".join(f"\n{failure}" for failure in catalogue.broken)
        )
    offers = catalogue.offers[name]
    if len(offers) > 1:
        raise ValueError(
            f"The method {name!r} is offered by {' and '.join(each for each, _ in offers)}. "
            "Uninstall one, or import the method's function from the plugin that you mean."
        )
    return offers[0]


def method(name: str, **settings: Any) -> Any:
    """Build an installed method: the same as calling its plugin's function.

    Args:
        name: One of those that `methods` lists.
        **settings: The keyword arguments of that function.

    Returns:
        A method for the verbs, such as an `Objective`.

    Raises:
        ValueError: No installed plugin offers the name, or two do.
        TypeError: The method has no such setting.

    Examples:
        >>> import discrepancy_core as dc
        >>> dc.method("wgan-gp", penalty=5.0).constraints[0].weight
        5.0
    """
    _, factory = _offer(name)
    signature = inspect.signature(factory)
    try:
        signature.bind(**settings)
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise TypeError(f"Method {name!r} {error}. Its settings: {known}.") from None
    return factory(**settings)


def methods() -> Mapping[str, MethodInfo]:
    """List the installed methods. A broken plugin, or a name offered twice, gives a warning.

    Returns:
        Each usable method's plugin, verbs and summary, by name.

    Examples:
        >>> import discrepancy_core as dc
        >>> dc.methods()["energy"].verbs
        ('estimate', 'two_sample_test', 'fit')
    """
    found = {}
    problems = list(_catalogue().broken)
    for name, offers in sorted(_catalogue().offers.items()):
        try:
            distribution, factory = _offer(name)
            summary = (inspect.getdoc(factory) or "").partition("\n")[0]
            found[name] = MethodInfo(distribution, verbs(factory()), summary)
        except Exception as error:
            problems.append(str(error) if len(offers) > 1 else _failure(offers[0][0], error))
    for problem in problems:
        warn(problem)
    return found


def verbs(method: Method) -> tuple[str, ...]:
    """The verbs that accept this method: its family's, and those that it has an algorithm for."""
    composed = method.family.verbs if isinstance(method, Objective | Information) else ()
    return tuple(
        verb
        for verb, protocol in _PROTOCOLS.items()
        if verb in composed or isinstance(method, protocol)
    )


def resolve(given: MethodLike, verb: str | None = None) -> Method:
    """The method that a verb's argument stands for. One that does not serve `verb` is refused."""
    found = method(given) if isinstance(given, str) else given
    found = Objective(found) if isinstance(found, Discrepancy) else found
    if isinstance(found, type) or not verbs(found):
        raise TypeError(
            f"A method is a name, an Objective or a plugin's method, not {given!r:.60}."
        )
    if verb is not None and verb not in verbs(found):
        is_composed = isinstance(found, Objective | Information)
        reason = f" It is {found.family.description}." if is_composed else ""
        raise ValueError(
            f"{given!r:.60} does not support {verb}, only {', '.join(verbs(found))}.{reason}"
        )
    return found


def origin_of(learner: Learner) -> Origin:
    """The registered name under which a model of this learner can be opened again."""
    for name, offers in sorted(_catalogue().offers.items()):
        for distribution, factory in offers:
            # `methods` reports a factory that fails; here it only is not the one sought.
            with contextlib.suppress(Exception):
                if type(factory()) is type(learner):
                    return Origin(name, distribution)
    return Origin(type(learner).__name__, None)


def learner_from(origin: Origin) -> Learner:
    """The installed learner that a file names, with its default settings."""
    if origin.distribution is None:
        raise ValueError(
            f"This model was fitted by {origin.method}, which no plugin offered, and a file holds "
            "no code. Pass that learner: dc.load(path, learner=...)."
        )
    catalogue = _catalogue()
    for distribution, factory in catalogue.offers.get(origin.method, ()):
        if distribution == origin.distribution and isinstance(found := factory(), Learner):
            return found
    raise ValueError(
        f"This model was fitted by the method {origin.method!r} of the plugin "
        f"{origin.distribution}, which is not installed or no longer offers it. Install it."
        + "".join(f"\n{failure}" for failure in catalogue.broken)
    )
