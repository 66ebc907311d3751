"""The `discrepancy` command. Each subcommand imports what it needs, so --help is instant."""

import io
import json
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._arguments import parser
from ._compare import compare
from ._display import aligned, left_out, printable
from ._options import Options

if TYPE_CHECKING:
    from discrepancy_core import Estimate

_DIFFERENT, _ERROR, _INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    given = parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
        try:
            return _COMMANDS[given.command](given) or 0
        except (ValueError, TypeError, OSError, FloatingPointError) as error:
            _complain("error", error)
        except Exception as error:
            if os.environ.get("DISCREPANCY_TRACEBACK"):
                raise
            # Python's own status would be 1, which here means a difference.
            _complain("error", f"{error!r}. Set DISCREPANCY_TRACEBACK=1 to see where.")
        except KeyboardInterrupt:
            return _INTERRUPTED
    return _ERROR


def _complain(kind: str, message: object) -> None:
    print(f"discrepancy: {kind}: {printable(' '.join(str(message).splitlines()))}", file=sys.stderr)


def _options(given: Namespace) -> Options:
    return Options(**{each.name: getattr(given, each.name, None) for each in fields(Options)})


def _method(given: Namespace, verb: str) -> Any:
    import discrepancy_core as dc

    built, able = dc.method(given.method, **dict(given.set)), dc.methods()
    if verb not in able[given.method].verbs:
        others = ", ".join(name for name, info in able.items() if verb in info.verbs)
        raise ValueError(f"{given.method} does not support {given.command}. These do: {others}.")
    return built


def _check_out(flag: str, out: Path, *sources: Path) -> None:
    """Before any long work."""
    if out.is_dir():
        raise ValueError(f"{flag} {out} is a folder. Give the path of a file.")
    if any(out.exists() and each.exists() and out.samefile(each) for each in sources):
        raise ValueError(f"{flag} {out} is the input file. Choose another name.")


def _as_json(found: Any) -> None:
    # JSON has no infinity or NaN.
    plain = json.loads(json.dumps(found, default=str), parse_constant=lambda _: None)
    print(json.dumps(plain, indent=2))


def _fields(result: "Estimate") -> dict[str, Any]:
    return asdict(result) | {"saturated": result.saturated}


def _compare(given: Namespace) -> int:
    if given.report:
        _check_out("--report", given.report, given.a, given.b)
    result = compare(given.a, given.b, key=given.seed, level=given.level, **asdict(_options(given)))
    if given.report:
        result.save_report(given.report, (given.a.name, given.b.name))
    _as_json(asdict(result)) if given.json else print(result)
    gated = given.fail or given.min_effect is not None
    fails = result.differ and result.effect_size >= (given.min_effect or 0)
    return _DIFFERENT if gated and fails else 0


def _estimate(given: Namespace) -> None:
    from ._measures import estimate_tables

    method, options = _method(given, "estimate"), _options(given)
    result, set_aside = estimate_tables(
        given.a, given.b, options, method, given.standardise, given.seed
    )
    if given.json:
        _as_json({"method": given.method, **_fields(result), "set_aside": set_aside})
    else:
        print(f"{given.method}: {result}", *left_out(set_aside), sep="\n")


def _mi(given: Namespace) -> None:
    from ._measures import information

    method, options = _method(given, "mutual_information"), _options(given)
    found, set_aside = information(given.table, given.x, given.y, options, method, given.seed)
    found = {name: each.in_bits() if given.bits else each for name, each in found.items()}
    if given.json:
        ranked = [{"name": name, **_fields(each)} for name, each in found.items()]
        _as_json(ranked[0] if given.x else {"columns": ranked, "set_aside": set_aside})
    else:
        lines = [(name, str(each)) for name, each in found.items()]
        head = "columns", f"tell about {', '.join(given.y)}"
        print(aligned([head, *lines]), *left_out(set_aside), sep="\n")


def _fit(given: Namespace) -> int:
    from ._models import fit_table

    _check_out("--out", given.out, given.data)
    method, options = _method(given, "fit"), _options(given)
    fit, set_aside = fit_table(given.data, options, method, given.steps, given.seed, given.out)
    notes = [f"Did not learn {name}: {reason}." for name, reason in set_aside.items()]
    saved = f"Saved the model to {given.out} after {fit.steps:,} steps."
    print(*map(printable, [saved, *notes]), sep="\n")
    return _INTERRUPTED if fit.status == "interrupted" else 0


def _sample(given: Namespace) -> None:
    from ._models import sample_table
    from ._writing import write_table

    _check_out("--out", given.out, given.model)
    write_table(sample_table(given.model, given.n, given.seed), given.out)
    print(printable(f"Wrote {given.n:,} rows to {given.out}."))


def _methods(given: Namespace) -> None:
    import discrepancy_core as dc

    commands = {"estimate": "estimate", "mutual_information": "mi", "fit": "fit"}
    rows = [
        (name, it.distribution, " ".join(filter(None, map(commands.get, it.verbs))), it.summary)
        for name, it in dc.methods().items()
    ]
    print(aligned([("method", "plugin", "commands", "summary"), *rows]))


_COMMANDS = {
    each.__name__.lstrip("_"): each for each in (_compare, _estimate, _mi, _fit, _sample, _methods)
}
