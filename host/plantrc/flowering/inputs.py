"""The tables that every flowering command starts from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from plantrc.errors import PlantrcError
from plantrc.flowering import tables
from plantrc.flowering.markers import Markers, read_markers
from plantrc.flowering.tables import Environment, Observations, key_of
from plantrc.flowering.weather import (
    DATE,
    Weather,
    read_weather,
)
from plantrc.importers.records import Records, read_records

_Table = TypeVar("_Table")
Source = Path | str


@dataclass(frozen=True)
class Inputs:
    """The four tables, read and checked."""

    observations: Observations | None
    weather: Weather | None
    environments: dict[str, Environment] = field(default_factory=dict)
    markers: Markers | None = None

    def environment(self, name: str) -> Environment:
        return self.environments.get(key_of(name), Environment())


def read_flowering_tables(
    observations: Source | None = None,
    weather: Source | Weather | None = None,
    environments: Source | None = None,
    markers: Source | None = None,
    **reading: Any,
) -> Inputs:
    """The tables of a flowering trial, each a CSV file, a workbook or Parquet.

    `weather` may also come from `chamber_weather`. `reading` takes the options of `read_records`.
    A workbook that is given for several tables has a sheet named after each.
    """
    paths = {
        "observations": observations,
        "weather": weather,
        "environments": environments,
        "markers": markers,
    }

    def read(table: str, header: tuple[str, ...], parse: Callable[[Records], _Table]) -> _Table | None:
        if not isinstance(path := paths[table], Source):
            return None
        sheet: dict[str, Any] = {"sheet": table} if list(paths.values()).count(path) > 1 else {}
        records = read_records(path, header_has=header, **reading | sheet)
        if not records.n_rows:
            raise PlantrcError(f"{path} has no rows")
        return parse(records)

    places = read("environments", tables.ENVIRONMENT, tables.read_environments) or {}
    return Inputs(
        read("observations", tables.ENVIRONMENT, partial(tables.read_observations, environments=places)),
        weather if isinstance(weather, Weather) else read("weather", DATE, read_weather),
        places,
        read("markers", tables.GENOTYPE, read_markers),
    )
