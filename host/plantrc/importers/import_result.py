"""What an import has read, found and written."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plantrc.dataset.daytime import format_time
from plantrc.dataset.table import Dataset


@dataclass(frozen=True)
class ImportResult:
    """`data` is the joined table, or the run with its imports. `written` is empty if nothing was new."""

    data: Dataset
    files: tuple[Dataset, ...]
    columns: tuple[str, ...]
    offsets_s: dict[str, float]
    notices: tuple[str, ...]
    written: tuple[Path, ...] = ()

    @property
    def rows(self) -> int:
        return self.data.n_rows

    def to_json(self) -> dict[str, Any]:
        data = self.data
        return {
            "written": list(map(str, self.written)),
            **_summary(data),
            "files": [{"file": each.source, "format": each.format, **_summary(each)} for each in self.files],
            "columns": [
                {
                    "name": name,
                    "unit": data.columns[name].unit,
                    "role": data.columns[name].role,
                    "copy_of": data.copies.get(name),
                }
                for name in self.columns
            ],
            "events": [
                {"time": format_time(data, event.time_us), "text": event.text} for event in data.events
            ],
            "offsets_s": self.offsets_s,
            "notices": list(self.notices),
        }


def _summary(data: Dataset) -> dict[str, Any]:
    return {
        "rows": data.n_rows,
        "first": format_time(data, data.time_us[0]),
        "last": format_time(data, data.time_us[-1]),
    }
