"""A monitor that alarms when a stream of rows leaves its reference distribution."""

from ._monitor import Monitor, Status

__all__ = ["Monitor", "Status"]
