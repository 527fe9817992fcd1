"""What an import read and made, in words."""

from collections.abc import Iterator

from plantrc.dataset.joining import format_extent
from plantrc.importers.import_result import ImportResult
from plantrc.importers.raw_table import count_of


def describe_import(result: ImportResult) -> str:
    lines = [*_files(result), *_scene(result), *_columns(result)]
    if not result.written:
        lines.append(f"{result.data.source} holds all of this already; nothing changed")
    return "\n".join(lines)


def describe_table(result: ImportResult) -> str:
    data = result.data
    zone = "" if data.utc_offset_s is not None or not data.dated else ", with no time zone"
    return f"{count_of(len(result.columns), 'numeric column')} on {count_of(data.n_rows, 'row')}{zone}"


def _files(result: ImportResult) -> Iterator[str]:
    for file in result.files:
        events = f", {count_of(len(file.events), 'event')}" if file.events else ""
        yield f"{file.source}: {file.format}, {count_of(file.n_rows, 'row')}{events}, {format_extent(file)}"


def _scene(result: ImportResult) -> Iterator[str]:
    if scene := result.data.scene:
        yield f"Frames of {scene.width} × {scene.height} pixels in {len(scene.bands)} bands:"
        for role, names in (("state", scene.plant), ("control", scene.background)):
            if names:
                yield f"  {role + ':':9}{len(names):,} channels, {names[0]} ... {names[-1]}"


def _columns(result: ImportResult) -> Iterator[str]:
    data = result.data
    in_scene = {*data.scene.plant, *data.scene.background} if data.scene else set()
    own = [name for name in result.columns if name not in in_scene]
    if shown := [name for name in own if data.columns[name].role or name in data.copies]:
        yield "Columns with a role or a standard name:"
    width = max(map(len, shown), default=0)
    for name in shown:
        column, origin = data.columns[name], f"from {data.copies[name]}" if name in data.copies else ""
        yield f"  {name:{width}}  {column.unit or '':10} {column.role or '':7} {origin}".rstrip()
