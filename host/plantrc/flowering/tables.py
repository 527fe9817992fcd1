"""The tables of observations and of environments."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.flowering.meteorology import Dates
from plantrc.importers.records import Records

ENVIRONMENT = ("env", "environment", "trial")
GENOTYPE = ("genotype", "line", "hybrid", "cultivar", "variety", "accession", "taxa")
SOWING = ("sowing_date", "planting_date", "sowing", "sown")
LATITUDE = ("lat", "latitude")
MAX_DAYS = 1000

_DAYS = ("days_to_flower", "days_to_flowering")
_FLOWERING = ("flowering_date",)


@dataclass(frozen=True)
class Environment:
    """What is known of one; a missing date is NaT and a missing number NaN."""

    sowing: np.datetime64 = np.datetime64("NaT", "D")  # noqa: RUF009
    latitude_deg: float = np.nan
    year: str = ""  # a label, as a southern season is 2010/11


@dataclass(frozen=True)
class Observations:
    """One entry for each plot or plant. `days` from sowing to flowering is NaN where it was not seen."""

    source: str
    environment: list[str]
    genotype: list[str]
    sowing: Dates
    days: FloatArray
    notices: tuple[str, ...] = ()

    def subset(self, kept: NDArray[np.bool_]) -> "Observations":
        environment, genotype = (list(compress(names, kept)) for names in (self.environment, self.genotype))
        return Observations(
            self.source, environment, genotype, self.sowing[kept], self.days[kept], self.notices
        )


def key_of(name: str) -> str:
    """Names from different tables match whatever their letter case."""
    return name.strip().casefold()


def index_names(names: Sequence[str]) -> tuple[tuple[str, ...], IntArray]:
    """The distinct names, sorted so that the order of the rows changes nothing, and each entry's index."""
    spellings = {key_of(name): name for name in sorted(set(names), reverse=True)}
    places = {key: place for place, key in enumerate(sorted(spellings))}
    indices = np.array([places[key_of(name)] for name in names], np.int64)
    return tuple(spellings[key] for key in places), indices


def places_of(wanted: Sequence[str], names: Sequence[str]) -> IntArray:
    """Where each of `wanted` first stands among `names`; -1 if nowhere."""
    places = {key_of(name): place for place, name in reversed(list(enumerate(names)))}
    return np.array([places.get(key_of(name), -1) for name in wanted], np.int64)


def names_in(records: Records, column: str) -> list[str]:
    names = records.text(column)
    if "" in names:
        raise PlantrcError(f"{records.where(names.index(''))} has no {column}; fill it in, or delete the row")
    return names


def _numbers_or_nan(records: Records, *aliases: str) -> FloatArray:
    column = records.find(*aliases)
    return np.full(records.n_rows, np.nan) if column is None else records.numbers(column)


def _dates_or_nat(records: Records, *aliases: str) -> Dates:
    column = records.find(*aliases)
    return np.full(records.n_rows, "NaT", "M8[D]") if column is None else records.dates(column)


def read_environments(records: Records) -> dict[str, Environment]:
    """By `key_of` their names."""
    column = records.require(*ENVIRONMENT)
    latitudes = _numbers_or_nan(records, *LATITUDE)
    if (wrong := np.abs(latitudes) > 90).any():
        problem = "is no latitude; give degrees from -90 (south) to 90 (north)"
        raise records.error(int(wrong.argmax()), records.require(*LATITUDE), problem)
    years = records.text("year") if records.find("year") else [""] * records.n_rows
    facts = map(Environment, _dates_or_nat(records, *SOWING), latitudes, years)
    environments: dict[str, Environment] = {}
    for row, (name, environment) in enumerate(zip(names_in(records, column), facts, strict=True)):
        # Compared as text, as NaN differs from itself.
        if repr(environments.setdefault(key_of(name), environment)) != repr(environment):
            raise records.error(row, column, "is listed twice, with different values; keep one")
    return environments


def read_observations(records: Records, environments: dict[str, Environment]) -> Observations:
    names = names_in(records, records.require(*ENVIRONMENT))
    genotype = records.find(*GENOTYPE)
    if genotype and not any(records.text(genotype)):
        genotype = None
    genotypes = names_in(records, genotype) if genotype else [""] * records.n_rows
    notices = [] if genotype else [f"{records.source} names no genotypes, so all plants count as one line."]

    sowing = _dates_or_nat(records, *SOWING)
    for row in np.flatnonzero(np.isnat(sowing)):
        sowing[row] = environments.get(key_of(names[row]), Environment()).sowing
        if np.isnat(sowing[row]):
            raise PlantrcError(
                f"{records.where(int(row))} has no sowing_date; give one there, or in --environments"
            )

    counted = _numbers_or_nan(records, *_DAYS)
    dated = (_dates_or_nat(records, *_FLOWERING) - sowing) / np.timedelta64(1, "D")
    days = np.where(np.isnan(counted), dated, counted)
    if (wrong := (days < 1) | (days > MAX_DAYS)).any():
        row = wrong.argmax()
        column = records.require(*(_FLOWERING if np.isnan(counted[row]) else _DAYS))
        raise records.error(
            int(row), column, f"is not 1 to {MAX_DAYS} days after sowing; correct or empty it"
        )
    if (differ := np.abs(counted - dated) > 1).any():
        notices.append(
            f"days_to_flower and flowering_date disagree in {differ.sum():,} rows, first at "
            f"{records.where(int(differ.argmax()))}; days_to_flower is used."
        )
    return Observations(records.source, names, genotypes, sowing, days, (*records.notices, *notices))
