"""Integral images and rectangle sums, for both papers' Haar-like features."""

import numpy as np

from followspot.jit import Bytes, Floats, Ints, brief_kernel, inlined
from followspot.lanes import LANES, Lanes, load


@brief_kernel
def integrate(grey: Bytes, power: int) -> Ints:
    """Sums of the pixels (`power` 1) or their squares (2) above and left of each corner.

    Entries wrap around in int32, which cancels in any rectangle whose own sum fits. Spare rows at the end
    let `rectangle_sums` start at any corner.
    """
    rows, columns = grey.shape
    table = np.zeros((rows + 2 + LANES // (columns + 1), columns + 1), np.int32)
    for row in range(rows):
        running = np.int64(0)
        for column in range(columns):
            value = np.int64(grey[row, column])
            running += value * value if power == 2 else value
            table[row + 1, column + 1] = table[row, column + 1] + running
    return table


@inlined
def rectangle_sums(table: Ints | Floats, corner: int, across: int, down: int) -> Lanes:
    """The sums of sixteen like rectangles whose top left corners follow each other in the table.

    `corner` is the first one's flat index; `across` and `down` are the flat distances to its other corners.
    """
    top = load(table, corner + across) - load(table, corner)
    return load(table, corner + down + across) - load(table, corner + down) - top
