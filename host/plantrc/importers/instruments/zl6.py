"""METER's ZL6, from ZENTRA: rows of ports and sensors above names that start with the unit."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from plantrc.dataset.reshaping import Derived, stack, with_derived
from plantrc.dataset.table import BoolArray, Dataset, FloatArray
from plantrc.errors import PlantrcError
from plantrc.importers.assembly import assemble
from plantrc.importers.csv_table import csv_table, find_heading
from plantrc.importers.instruments.standard import with_standard_columns
from plantrc.importers.layout import NoRowsError
from plantrc.importers.raw_table import ReadOptions, count_of, unique_names
from plantrc.importers.text_file import TextFile
from plantrc.importers.time_column import find_times
from plantrc.importers.times import at_offset
from plantrc.importers.zones import stated_offset_s
from plantrc.run.columns import RAW_PREFIX

_PORT = re.compile(r"Port ?(\d+)", re.IGNORECASE)
_TIME_NAMES = ("Timestamp", "Timestamps")
_SIGNATURE = re.compile(r'[\t;,|] *"?Port ?\d.*\n(?:.*\n){0,3}?.*\bTimestamps?\b', re.IGNORECASE)
# `15 cm m³/m³ Water Content`, but not the first word of `Lightning Activity`.
_UNIT = re.compile(r"(?:[\d.]+ ?(?:cm|in) )?(?![A-Z][a-z]{3,} )(\S+) [A-Z].*")
_STANDARD = {
    "par": r"Port .* PPFD",
    "solar_radiation": r"Port .* Solar Radiation",
    "air_temperature": r"Port .* Air Temperature",
    "humidity": r"Port .* Relative Humidity",
    "pressure": r"Port .* Atmospheric Pressure",
}
_NEVER_ZERO = re.compile(r".* (?:Relative Humidity|Atmospheric Pressure|Vapor Pressure)")


def recognises(head: str) -> bool:
    return _SIGNATURE.search("\n".join(line[:2000] for line in head.split("\n", 12)[:12])) is not None


def read(file: TextFile, options: ReadOptions) -> Dataset:
    return read_configurations([file], options, file.source)


def read_configurations(
    sheets: Sequence[TextFile], options: ReadOptions, source: str, metadata: str = ""
) -> Dataset:
    """The logger starts a new sheet whenever its sensors change. `metadata` is the text of that sheet."""
    zone = re.search(r"Time ?Zone,(.*)", metadata, re.IGNORECASE)
    parts = []
    for sheet in sheets:
        try:
            parts.append(_read_sheet(sheet, options, zone and stated_offset_s(zone[1])))
        except NoRowsError:
            continue
    if not parts:
        raise PlantrcError(f"{source} has no rows of data")
    data = stack(*parts)
    return with_standard_columns(replace(data, source=source, format="ZL6"), _STANDARD)


def _read_sheet(file: TextFile, options: ReadOptions, offset_s: int | None) -> Dataset:
    heading = find_heading(file, _TIME_NAMES)
    table = csv_table(file, heading, options)
    ports = next((row.cells for row in heading.titles if any(map(_PORT.fullmatch, row.cells))), [])
    port_of = {i: f"Port {match[1]}" for i, cell in enumerate(ports) if (match := _PORT.fullmatch(cell))}
    units = {
        i: match[1] for i, name in enumerate(table.names) if i in port_of and (match := _UNIT.fullmatch(name))
    }
    names = [f"{port_of[i]} {name}" if i in port_of else name for i, name in enumerate(table.names)]
    table = replace(table.renamed(unique_names(names, fill=False)), units=units)
    times, positions = find_times(table, options)
    data = assemble(table, options, (at_offset(times, offset_s), positions))
    for port in dict.fromkeys(port_of.values()):
        data = _without_failures(data, [name for name in data.columns if name.startswith(f"{port} ")], port)
    return data


def _without_failures(data: Dataset, names: list[str], port: str) -> Dataset:
    """A failed sensor reads 0. That shows where 0 cannot be, or where all its readings are 0 at once.

    A thermometer that reads exactly 0 while the hygrometer beside it does has failed with it.

    Those zeros become missing, and the column as it was is kept under `raw_`.
    """
    # Rain, wind and light are rightly all 0 on a still night.
    several = len(names) > 1 and any("Temperature" in name for name in names)

    never_zero = [_NEVER_ZERO.fullmatch(name) is not None for name in names]

    def failed(position: int, *values: FloatArray) -> BoolArray:
        zero = np.equal(values, 0)
        impossible = zero[position] & zero[never_zero].any(axis=0)
        shares_fault = never_zero[position] or names[position].endswith(("Temperature", "VPD"))
        return np.asarray((impossible & shares_fault) | (zero.all(axis=0) & several))

    def blank(position: int, *values: FloatArray) -> FloatArray:
        return np.where(failed(position, *values), np.nan, values[position])

    values = data.read(names)
    rows = np.zeros(data.n_rows, bool)
    derived = {}
    for position, name in enumerate(names):
        if (failures := failed(position, *values)).any():
            rows |= failures
            derived[name] = Derived(data.columns[name], tuple(names), partial(blank, position))
            derived[RAW_PREFIX + name] = Derived(data.columns[name], (name,), lambda own: own)
    if not derived:
        return data
    notice = (
        f"the sensor on {port} reads 0 in {count_of(int(rows.sum()), 'row')}, as a failed one does; those "
        f"zeros are taken as missing, and kept only in the {RAW_PREFIX} columns"
    )
    copies = {name: each.sources[0] for name, each in derived.items() if name not in names}
    return replace(
        with_derived(data, derived), notices=(*data.notices, notice), copies={**data.copies, **copies}
    )
