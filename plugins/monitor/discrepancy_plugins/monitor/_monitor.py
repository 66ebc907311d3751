"""The monitor and its status."""

import copy
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self, SupportsFloat

import numpy as np

import discrepancy_core as dc
from discrepancy_core import extend

from ._explanation import explain
from ._features import Features
from ._reading import Layout, Name, Table
from ._reference import divide
from ._saving import arrays_of, from_arrays, read_monitor, write_monitor
from ._stream import Stream
from ._thresholds import Thresholds

# The run lengths allowed. At the longest, a false alarm takes 30 years at a million rows a second.
_SHORTEST_RUN, _LONGEST_RUN = 10, 1e15
# So many rows' averages stay in the cache.
_CHUNK = 256
_NAMES_PRINTED = 8


@dataclass(frozen=True)
class Status:
    """What a monitor has found so far.

    Attributes:
        rows: The rows seen.
        score: The evidence of a change at the last row, where 0 is usual and above 1 is an
            alarm. It falls again if the stream returns to the reference.
        alarm: The rows seen when the first alarm came, or `None`.
        onset: The rows seen before that change probably began, so that `stream[onset:alarm]` are
            the changed ones; or `None`.
        columns: Where it shows, strongest first: names if the reference had them, or else numbers.
    """

    rows: int = 0
    score: float = 0.0
    alarm: int | None = None
    onset: int | None = None
    columns: tuple[Name, ...] = ()

    def __str__(self) -> str:
        if self.alarm is None:
            return f"No alarm in {self.rows:,} rows."
        names = ", ".join(map(repr, self.columns[:_NAMES_PRINTED]))
        more = len(self.columns) - _NAMES_PRINTED
        return (
            f"Alarm after {self.alarm:,} rows. The change probably began after {self.onset:,}, in "
            f"column{'s' * (len(self.columns) > 1)} {names}{f' and {more:,} more' * (more > 0)}."
        )


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Monitor:
    """Watches a stream of rows, and alarms when their distribution leaves the reference's.

    It keeps exponentially weighted moving averages of bounded features at five time scales, and
    holds them against thresholds that are simulated from held-out reference rows. It is immutable,
    its memory is constant, and its results do not depend on how the rows are batched.

    Attributes:
        run_length: The mean number of rows between false alarms that was asked for.
        serial_memory: How many neighbouring rows of the reference tell as much as one independent
            row. It is 1 unless the reference is a series.
        status: What the last update returned.

    Examples:
        >>> import numpy as np
        >>> from discrepancy_plugins.monitor import Monitor
        >>> rng = np.random.default_rng(0)
        >>> monitor = Monitor(rng.normal(size=(2000, 3)), run_length=10**6)
        >>> monitor, status = monitor.update(rng.normal(size=(500, 3)))
        >>> print(status)
        No alarm in 500 rows.
        >>> monitor, status = monitor.update(rng.normal([0, 2, 0], size=(100, 3)))
        >>> status.columns
        (1,)

    References:
        Lowry, Woodall, Champ and Rigdon (1992), A Multivariate Exponentially Weighted Moving
        Average Control Chart
    """

    run_length: float
    serial_memory: float
    status: Status
    _layout: Layout
    _features: Features
    _thresholds: Thresholds
    _stream: Stream

    @dc.checked
    def __init__(
        self, reference: dc.Data, run_length: SupportsFloat = 1000, key: dc.Seed = 0
    ) -> None:
        """Learn what ordinary rows are like.

        Args:
            reference: At least 50 such rows, as an array, list or numeric data frame. Keep them in
                the order of time: a series is then noticed, and the stream is taken to be one too.
            run_length: The mean number of rows between false alarms, from 10 to 10¹⁵. The true one
                is as a rule longer.
            key: A JAX key or an integer.

        Raises:
            ValueError: A value is missing or infinite, or a size is out of range.
        """
        run_length = float(run_length)
        if not _SHORTEST_RUN <= run_length <= _LONGEST_RUN:
            raise ValueError(
                f"run_length must be from {_SHORTEST_RUN} to {_LONGEST_RUN:g} rows, not "
                f"{run_length:g}. It is the mean number of rows between false alarms."
            )
        layout, values = Layout.of(reference)
        rng = extend.host_rng(key)
        fitting, held_out, serial = divide(values, rng)
        features, expected = Features.fit(fitting, held_out, rng)
        thresholds = Thresholds.fit(features, expected, serial, run_length, rng)
        vars(self).update(
            run_length=run_length,
            serial_memory=serial.memory,
            status=Status(),
            _layout=layout,
            _features=features,
            _thresholds=thresholds,
            _stream=Stream.start(features),
        )

    def update(self, rows: dc.Data | float) -> tuple[Self, Status]:
        """Take the next rows of the stream.

        Args:
            rows: Any number of them, or one example by itself. A data frame's columns are matched
                to the reference's by name.

        Returns:
            The monitor after them, and its status. This monitor stays as it is.

        Raises:
            ValueError: A value is missing or infinite, or the columns are not the reference's.
        """
        values = self._layout.read(rows)
        stream, status = self._stream, self.status
        for start in range(0, len(values), _CHUNK):
            stream, status = self._advance(stream, status, values[start : start + _CHUNK])
        return self._with(status=status, _stream=stream), status

    def restart(self) -> Self:
        """Forget the stream and any alarm, and keep what was learned from the reference.

        Returns:
            A monitor that has seen no rows.
        """
        return self._with(status=Status(), _stream=Stream.start(self._features))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to one file, atomically. It holds the stream's last rows.

        Args:
            path: The file to write.
        """
        header = {
            "run_length": self.run_length,
            "serial_memory": self.serial_memory,
            "status": asdict(self.status),
            "example": asdict(self._layout),
        }
        parts = {"features": self._features, "thresholds": self._thresholds, "stream": self._stream}
        write_monitor(Path(path), arrays_of(parts), header)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a saved monitor, which goes on exactly as it would have.

        Args:
            path: A file from `save`.

        Returns:
            The monitor.

        Raises:
            ValueError: The file is damaged, holds something else, or is from a newer release.
        """
        arrays, header = read_monitor(Path(path))
        status, example = header["status"], header["example"]
        return cls.__new__(cls)._with(
            run_length=header["run_length"],
            serial_memory=header["serial_memory"],
            status=Status(**status | {"columns": tuple(status["columns"])}),
            _layout=Layout(tuple(example["shape"]), tuple(example["names"])),
            _features=from_arrays(Features, arrays, "features"),
            _thresholds=from_arrays(Thresholds, arrays, "thresholds"),
            _stream=from_arrays(Stream, arrays, "stream"),
        )

    def __repr__(self) -> str:
        return (
            f"Monitor(run_length={self.run_length:g}, serial_memory={self.serial_memory:.3g}, "
            f"status={self.status!r})"
        )

    def _advance(self, stream: Stream, status: Status, rows: Table) -> tuple[Stream, Status]:
        """Take a chunk of rows, and explain the first alarm if it is among them."""
        after, scores = stream.advance(self._features, self._thresholds, rows)
        if status.alarm is None and scores.max() > 1:
            row = int(np.argmax(scores.max(axis=(1, 2)) > 1))
            scale, chart = divmod(int(scores[row].argmax()), scores.shape[2])
            # From the state at the alarm itself, whatever else came in the same batch.
            then, _ = stream.advance(self._features, self._thresholds, rows[: row + 1])
            changed, columns = explain(
                self._features, self._thresholds, then.last_rows(), scale, chart
            )
            alarm = status.rows + row + 1
            names = tuple(map(self._layout.name, columns.tolist()))
            status = replace(status, alarm=alarm, onset=alarm - changed, columns=names)
        return after, replace(status, rows=status.rows + len(rows), score=float(scores[-1].max()))

    def _with(self, **fields: Any) -> Self:
        changed = copy.copy(self)
        vars(changed).update(fields)
        return changed
