"""Results as JSON."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from discrepancy_core import Estimate


def as_json(result: Any) -> str:
    """Dictionaries, lists and plain values. JSON has no infinity or NaN, so those become null."""
    plain = json.loads(json.dumps(result, default=str), parse_constant=lambda _: None)
    return json.dumps(plain, indent=2)


def estimate_fields(estimate: "Estimate") -> dict[str, Any]:
    """All that an estimate says."""
    return asdict(estimate) | {"saturated": estimate.saturated}
