"""What the hosts of a mesh tell each other between compiled calls. One host tells nothing."""

import hashlib
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Shaped

from .devices import ambient_devices, from_own_places, own_places, replicated

_ROWS_COMPARED = 64


def _hosts() -> list[int]:
    return sorted({each.process_index for each in ambient_devices()}) or [jax.process_index()]


def host_count() -> int:
    """How many processes have devices in the mesh."""
    return len(_hosts())


def host_place() -> int:
    """This process's number among them, from 0."""
    return _hosts().index(jax.process_index())


def from_each_host(values: Shaped[np.ndarray, "*shape"]) -> Shaped[np.ndarray, "hosts *shape"]:
    """An all-gather: every host's `values`, stacked in the order of the hosts."""
    if host_count() == 1:
        return values[None]
    # As bytes, which JAX does not narrow.
    owners = [each.process_index for each in ambient_devices()]
    raw = np.tile(np.frombuffer(values.tobytes(), np.uint8), (len(own_places(len(owners))), 1))
    every = np.asarray(_everywhere(from_own_places(raw, 0)))[list(map(owners.index, _hosts()))]
    return np.frombuffer(every.tobytes(), values.dtype).reshape(-1, *values.shape)


_everywhere = jax.jit(replicated)


def from_first_host(produce: Callable[[], bytes]) -> bytes:
    """What the first host alone produces. If it meets bad input or a bad file, all hosts raise."""
    if host_count() == 1:
        return produce()
    payload = b""
    if host_place() == 0:
        try:
            payload = b"+" + produce()
        except (ValueError, OSError) as error:
            payload = b"-" + str(error).encode()
    length = from_each_host(np.array(len(payload)))[0]
    payload = from_each_host(np.frombuffer(payload.ljust(length), np.uint8))[0].tobytes()
    if payload.startswith(b"-"):
        raise ValueError(payload[1:].decode())
    return payload[1:]


def check_hosts_agree(*arguments: Any) -> None:
    """Refuse arguments that differ between hosts, going by their shapes and a few rows."""
    if host_count() == 1:
        return
    hashed = hashlib.sha256()
    for each in (np.atleast_1d(each) for each in arguments if not callable(each)):
        some_rows = each[:: len(each) // _ROWS_COMPARED + 1]
        hashed.update(repr((each.shape, some_rows.tolist())).encode())
    digests = from_each_host(np.frombuffer(hashed.digest(), np.uint8))
    if (digests != digests[0]).any():
        raise ValueError(
            "The hosts were given different data or keys. Make the same call on each, with a "
            "memory map of the whole data if it is large; in fit, each then reads its own share."
        )
