"""What one way of estimating information has found, and the evidence on how far off it may be."""

from dataclasses import dataclass

from discrepancy_core import extend

# A learning curve's other point is at this share of the rows.
FEWER_ROWS = 0.25
_MOST_ADDED_SHARE = 0.25


@dataclass(frozen=True)
class Reading:
    """One estimate, in nats.

    Attributes:
        value: The estimate, which may be negative.
        error: Its standard error.
        ceiling: The most that this way can read from these rows.
        saturated: Whether the value is near that.
        gain: How much more it reads than from `FEWER_ROWS` of them: its learning curve.
        gap: How much more its model scores on the rows that it learned from.
        excess: How much too high it may be, beyond its standard error.
        is_flexible: Whether it would learn any dependence from enough rows.
    """

    value: float
    error: float
    ceiling: float
    saturated: bool = False
    gain: float = 0.0
    gap: float = 0.0
    excess: float = 0.0
    is_flexible: bool = True

    @property
    def estimate(self) -> float:
        """The value, with what its model lost by learning from finite rows put back.

        A fitted model scores above the best of its kind on its own rows by about as much as it
        scores below on others, as in Akaike's criterion. So half of the gap is added. Noise alone
        can open a gap too, so what is added is held to a share of what was found.
        """
        return self.value + max(min(self.gap / 2, _MOST_ADDED_SHARE * self.value), 0.0)

    @property
    def margin(self) -> float:
        """How far below the value the truth may lie."""
        return self.value - self.interval[0]

    @property
    def interval(self) -> tuple[float, float]:
        """Its lower end holds for the truth; its upper end only for this way's expected value."""
        low, high = extend.normal_interval(self.value, self.error)
        return low - self.excess, high
