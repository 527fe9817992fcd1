"""For how long something has held without a break, across batches of rows."""

import numpy as np

from plantrc.dataset.table import BoolArray, IntArray


class Streak:
    """Only time that was sampled counts, so a gap neither ends a streak nor lengthens it."""

    def __init__(self, length: int = 0) -> None:
        self.length = length

    def extend(self, holds: BoolArray, span: IntArray) -> IntArray:
        """The streak's length at the end of each row, in the unit of `span`."""
        total = np.cumsum(span) + self.length
        lengths = total - np.maximum.accumulate(np.where(holds, 0, total))
        self.length = int(lengths[-1])
        return lengths
