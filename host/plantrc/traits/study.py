"""Photographs with their labels, features and split, ready to be fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from plantrc.dataset.selection import as_list
from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.traits.backbones import DEFAULT_BACKBONE, DEFAULT_PATCHES, Precision
from plantrc.traits.climate import climate_from_columns, climate_from_rasters, noting_gaps
from plantrc.traits.extra import require_networks
from plantrc.traits.features import Progress, photo_features
from plantrc.traits.labels import DEFAULT_CAP, Trait, cap_per_species, read_trait
from plantrc.traits.members import Inputs
from plantrc.traits.species import SpeciesTable
from plantrc.traits.splits import DEFAULT_FOLDS, Split, codes_of, make_split
from plantrc.traits.table import PhotoTable, photo_coordinates, read_photo_table


@dataclass(frozen=True)
class TraitStudy:
    table: PhotoTable
    traits: tuple[Trait, ...]
    inputs: Inputs
    split: Split
    groupings: dict[str, list[str]]  # what scores are broken down by
    cap: int | None = None
    seed: int = 0
    notices: tuple[str, ...] = ()

    def cap_of(self, trait: Trait) -> int:
        """0 is none. By default, photographs that were each measured all count."""
        return DEFAULT_CAP * trait.is_per_species if self.cap is None else self.cap

    def training_rows(self, trait: Trait, rows: IntArray) -> IntArray:
        rows, cap = rows[~np.isnan(trait.values[rows])], self.cap_of(trait)
        return cap_per_species(rows, codes_of(self.table.species), cap, self.seed) if cap else rows


def load_trait_study(
    labels: Path | str,
    targets: str | Sequence[str],
    *,
    log: bool = False,
    fold_column: str | None = None,
    group: str | Sequence[str] = (),
    folds: int = DEFAULT_FOLDS,
    by: str | Sequence[str] = (),
    species_table: Path | str | None = None,
    cap: int | None = None,
    climate: Sequence[Path | str] = (),
    use_climate: bool = True,
    backbones: str | Sequence[str] = (),
    precision: Precision | None = None,
    patches: int = DEFAULT_PATCHES,
    seed: int = 0,
    skip_broken: bool = False,
    on_progress: Progress | None = None,
    image_column: str | None = None,
    image_folder: Path | str | None = None,
    species_column: str | None = None,
    **cells: Any,
) -> TraitStudy:
    """The arguments are the options of `plantrc traits eval`. `cells` say how to read the tables."""
    table = read_photo_table(
        labels,
        image_column=image_column,
        image_folder=image_folder,
        species_column=species_column,
        skip_broken=skip_broken,
        **cells,
    )
    if not as_list(targets):
        raise PlantrcError("name at least one trait with --target")
    if folds < 2:
        raise PlantrcError("a test needs at least 2 folds")
    if cap and table.species_column is None:
        raise PlantrcError(f"{table.records.source} has no column `species` to cap by")
    notices = list(table.records.notices)
    joined = SpeciesTable(species_table, **{**cells, "sheet": None}) if species_table else None
    if joined:
        notices += [f"{joined.records.source}: {notice}" for notice in joined.records.notices]
    read = [read_trait(table, name, log, joined, notices) for name in as_list(targets)]
    traits = tuple({trait.name: trait for trait in read}.values())
    groupings = {name: _grouping(table, name, joined) for name in as_list(by)}
    climates = _climate(table, climate, notices) if use_climate else None

    def split_by(digests: Sequence[str], notices: list[str]) -> Split:
        per_species = any(trait.is_per_species for trait in traits)
        how: dict[str, Any] = {"group": as_list(group), "fold_column": fold_column, "n_folds": folds}
        return make_split(table, digests, per_species=per_species, seed=seed, notices=notices, **how)

    split_by(list(map(str, table.paths)), [])  # so that a mistake here shows before the slow part
    names = list(dict.fromkeys(as_list(backbones))) or [DEFAULT_BACKBONE]
    features = photo_features(
        table.paths,
        names,
        precision=precision,
        patches=patches,
        skip_broken=skip_broken,
        on_progress=on_progress,
    )
    notices += features.notices
    is_skipped = np.isin(np.arange(len(table)), list(features.skipped))
    traits = tuple(replace(trait, values=np.where(is_skipped, np.nan, trait.values)) for trait in traits)
    split = split_by(features.digests, notices)
    return TraitStudy(table, traits, Inputs(features, climates), split, groupings, cap, seed, tuple(notices))


def _climate(table: PhotoTable, rasters: Sequence[Path | str], notices: list[str]) -> FloatArray | None:
    """From the rasters, if any are given, and else from the table's columns."""
    if rasters:
        require_networks()
        climate = climate_from_rasters(rasters, photo_coordinates(table.paths, table.records))
    elif (found := climate_from_columns(table.records, notices)) is None:
        return None
    else:
        climate = found
    return noting_gaps(climate, notices)


def _grouping(table: PhotoTable, name: str, joined: SpeciesTable | None) -> list[str]:
    if table.records.find(name) is None:
        if joined and joined.records.find(name):
            return joined.labels(name, table.species)
        if name.casefold() == "genus" and table.species_column:
            return [species.partition(" ")[0].capitalize() for species in table.species]
    return table.records.text(table.records.require(name))
