"""Which examples are images, and where their channels are."""

from typing import NamedTuple

_SMALLEST_SIDE = 8  # anything smaller is read as a vector
_MOST_CHANNELS = 4  # red, green, blue and alpha


class Layout(NamedTuple):
    """How to read the axes of an image."""

    channels: int
    height: int
    width: int
    channels_last: bool


def layout_of(example: tuple[int, ...]) -> Layout:
    """The layout of an example with two or three axes."""
    if len(example) == 2:
        return Layout(1, *example, channels_last=False)
    first, middle, last = example
    if last <= _MOST_CHANNELS < first:
        return Layout(last, first, middle, channels_last=True)
    return Layout(first, middle, last, channels_last=False)


def is_image(example: tuple[int, ...]) -> bool:
    """Whether examples of this shape get convolutional networks and one scale for all pixels."""
    if len(example) not in (2, 3):
        return False
    layout = layout_of(example)
    return min(layout.height, layout.width) >= _SMALLEST_SIDE
