"""Which reader a text file or a workbook goes to."""

from dataclasses import replace
from pathlib import Path
from types import ModuleType

from plantrc.dataset.selection import list_names
from plantrc.dataset.table import Dataset
from plantrc.importers.assembly import assemble
from plantrc.importers.csv_table import MAX_CSV_BYTES, csv_table, find_heading
from plantrc.importers.instruments import hobo, li6400, li6800, toa5, zl6
from plantrc.importers.raw_table import ReadOptions
from plantrc.importers.text_file import TextFile, open_text
from plantrc.importers.transposed import transposed_delimiter, transposed_table
from plantrc.importers.workbook import Workbook, is_workbook

# Each has `recognises(head)` and `read(file, options)`.
_INSTRUMENTS = (toa5, li6800, li6400, zl6, hobo)
_SIGNATURE_CHARS = 200_000


def load_file(path: Path, options: ReadOptions) -> Dataset:
    if is_workbook(path):
        return _load_workbook(Workbook(path), options)
    return _load_text(open_text(path, options.encoding, MAX_CSV_BYTES), options)


def open_plain_csv(path: Path, encoding: str | None) -> TextFile | None:
    """None if it is a workbook, an instrument's log, or has its times along the header."""
    if is_workbook(path):
        return None
    file = open_text(path, encoding, MAX_CSV_BYTES)
    return None if _instrument(file) or transposed_delimiter(file) else file


def _load_text(file: TextFile, options: ReadOptions) -> Dataset:
    if not (instrument := _instrument(file)):
        return assemble(transposed_table(file) or csv_table(file, find_heading(file), options), options)
    data: Dataset = instrument.read(replace(file, logged=True), options)
    return data


def _load_workbook(book: Workbook, options: ReadOptions) -> Dataset:
    # A ZL6 repeats each sheet in sensor counts.
    names = [name for name in book.sheets if not name.lower().startswith("raw") and book.is_filled(name)]
    if options.sheet is not None:
        names = [book.find(options.sheet)]
    by_instrument = {name: _instrument(book.sheet(name)) for name in names}
    if configurations := [name for name, instrument in by_instrument.items() if instrument is zl6]:
        metadata = (
            book.sheet("Metadata").head if "Metadata" in book.sheets and book.is_filled("Metadata") else ""
        )
        sheets = [replace(book.sheet(name), logged=True) for name in configurations]
        return zl6.read_configurations(sheets, options, str(book.path), metadata)
    logs = [name for name, instrument in by_instrument.items() if instrument]
    if not logs:
        return _load_text(book.choose(options.sheet), options)
    file = book.sheet(logs[0])
    if logs[1:]:
        file = replace(
            file,
            notices=(f"read the sheet {logs[0]!r}, and not {list_names(logs[1:])}; choose with --sheet",),
        )
    if by_instrument[logs[0]] is li6800 and "Remarks" in book.sheets:
        return li6800.read(replace(file, logged=True), options, book.sheet("Remarks"))
    return _load_text(file, options)


def _instrument(file: TextFile) -> ModuleType | None:
    with file.stream() as stream:
        head = stream.read(_SIGNATURE_CHARS)
    return next((instrument for instrument in _INSTRUMENTS if instrument.recognises(head)), None)
