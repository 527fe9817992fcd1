"""The last few minutes of each column, for sparklines."""

import numpy as np

from plantrc.dataset.table import FloatArray
from plantrc.durations import MINUTE_MS
from plantrc.recording.updates import NewRows

_BINS = 60
_WINDOW_MS = 10 * MINUTE_MS


class History:
    def __init__(self, period_ms: int) -> None:
        self._bin_seqs = max(_WINDOW_MS // _BINS // period_ms, 1)
        self.window_ms = _BINS * self._bin_seqs * period_ms
        self.time_ms = 0
        self.names: list[str] = []
        self._first_bin = 0

    def add(self, rows: NewRows) -> None:
        if not self.names:
            self.names = list(rows.values)
            self._totals = np.zeros((2, len(self.names), _BINS))  # sums and counts
            self._latest = np.full(len(self.names), np.nan)
            self._latest_seq = np.zeros(len(self.names), np.int64)
        first_bin = int(rows.seq[-1]) // self._bin_seqs + 1 - _BINS
        if shift := min(first_bin - self._first_bin, _BINS):
            self._totals = np.roll(self._totals, -shift, axis=2)
            self._totals[..., _BINS - max(shift, 0) :] = 0
        self._first_bin, self.time_ms, self._seq = first_bin, int(rows.time_ms[-1]), int(rows.seq[-1])
        recent = slice(np.searchsorted(rows.seq, first_bin * self._bin_seqs), None)
        seqs, values = rows.seq[recent], np.array([rows.values[name][recent] for name in self.names])
        valid = ~np.isnan(values)
        bins = seqs // self._bin_seqs - first_bin
        np.add.at(self._totals.T, bins, np.array([np.where(valid, values, 0), valid]).T)
        last = len(seqs) - 1 - valid[:, ::-1].argmax(axis=1)
        has_any = valid.any(axis=1)
        self._latest[has_any] = values[np.arange(len(values)), last][has_any]
        self._latest_seq[has_any] = seqs[last][has_any]

    def latest(self, name: str, max_age_samples: int = 0) -> float:
        """NaN if there is no reading as recent as that."""
        if name not in self.names:
            return np.nan
        index = self.names.index(name)
        return (
            float(self._latest[index]) if self._seq - self._latest_seq[index] <= max_age_samples else np.nan
        )

    def sparklines(self, width: int, marks: str) -> dict[str, str]:
        """Each from its own lowest to its highest; blank where there was no reading."""
        if not self.names or width < 1:
            return {}
        width = min(width, _BINS)
        sums, counts = np.add.reduceat(self._totals, np.arange(width) * _BINS // width, axis=2)
        means: FloatArray = sums / np.maximum(counts, 1)
        low = np.min(means, axis=1, where=counts > 0, initial=np.finfo(np.float32).max, keepdims=True)
        rise = np.where(counts > 0, means - low, 0)
        heights = rise / np.maximum(rise.max(axis=1, keepdims=True), 1e-6) * (len(marks) - 1)
        levels = np.where(counts > 0, np.rint(heights).astype(np.int64), len(marks))
        table = dict(enumerate(marks + " "))
        return {
            name: row.tobytes().decode().translate(table)
            for name, row in zip(self.names, levels.astype(np.uint8), strict=True)
        }
