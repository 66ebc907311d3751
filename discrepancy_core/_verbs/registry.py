"""Finding the methods that plugins offer. Nothing is imported until a name is asked for."""

import difflib
import functools
import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

import pluggy

from .._pieces.information import Information
from .._pieces.objective import Objective
from .._pieces.protocols import (
    Discrepancy,
    Estimator,
    IndependenceTester,
    InformationEstimator,
    Tester,
)

_GROUP = "discrepancy"
hookimpl = pluggy.HookimplMarker(_GROUP)

Method = Objective | Information | Estimator | Tester | InformationEstimator | IndependenceTester
Factory = Callable[..., Method]


class _Hooks:
    @pluggy.HookspecMarker(_GROUP)
    def discrepancy_methods(self) -> Mapping[str, Factory]:
        """Each method's name and the function that builds it from keyword settings.

        The function must work with no arguments. Its docstring's first line is the summary.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class MethodInfo:
    """What `methods` says of one method."""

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
    """Build an installed method: the same as calling its plugin's function with `settings`."""
    _, factory = _offer(name)
    signature = inspect.signature(factory)
    try:
        signature.bind(**settings)
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise TypeError(f"Method {name!r} {error}. Its settings: {known}.") from None
    return factory(**settings)


def methods() -> Mapping[str, MethodInfo]:
    """The usable methods by name. A broken plugin or a name offered twice gives a warning."""
    found, problems = {}, list(_catalogue().broken)
    for name, offers in sorted(_catalogue().offers.items()):
        try:
            distribution, factory = _offer(name)
            summary = (inspect.getdoc(factory) or "").partition("\n")[0]
            found[name] = MethodInfo(distribution, verbs(factory()), summary)
        except Exception as error:
            problems.append(str(error) if len(offers) > 1 else _failure(offers[0][0], error))
    for problem in problems:
        warnings.warn(problem, stacklevel=2)
    return found


def verbs(method: Method) -> tuple[str, ...]:
    """The verbs that accept this method."""
    trains = isinstance(method, Objective)
    informs = isinstance(method, Information) or (trains and method.discrepancy.measures_kl)
    able = {
        "estimate": trains or isinstance(method, Estimator),
        "two_sample_test": trains or isinstance(method, Tester),
        "fit": trains,
        "mutual_information": informs or isinstance(method, InformationEstimator),
        "independence_test": informs
        or isinstance(method, InformationEstimator | IndependenceTester),
    }
    return tuple(verb for verb in able if able[verb])


def resolve(given: Any, verb: str | None = None) -> Method:
    """The method that a verb's argument stands for."""
    found = method(given) if isinstance(given, str) else given
    found = Objective(found) if isinstance(found, Discrepancy) else found
    if isinstance(found, type) or not verbs(found):
        raise TypeError(
            f"A method is a name, an Objective or a plugin's method, not {given!r:.60}."
        )
    if verb is not None and verb not in verbs(found):
        raise ValueError(f"{given!r:.60} does not support {verb}, only {', '.join(verbs(found))}.")
    return found
