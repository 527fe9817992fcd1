"""One name and unit for each common quantity, beside the instrument's own column."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from plantrc.dataset.reshaping import Derived, with_derived
from plantrc.dataset.table import Dataset, FloatArray
from plantrc.importers.raw_table import count_of
from plantrc.run.manifest import Column, Role

# A scale and an offset, by a pattern for the unit in lower case, without spaces or signs.
_Conversions = Mapping[str, tuple[float, float]]
_SAME = (1.0, 0.0)
_TEMPERATURE = {
    "(deg(rees?)?|o)?c(elsius)?": _SAME,
    "(deg(rees?)?|o)?f(ahrenheit)?": (5 / 9, -160 / 9),
    "k": (1.0, -273.15),
}
_PRESSURE = {"kpa": _SAME, "hpa|mb|mbar": (0.1, 0.0), "pa": (0.001, 0.0), "psi": (6.894757, 0.0)}
_MICROMOLES = {"(u|micro)(mol|e).*": _SAME}
_MOST_AS_FRACTION = 1.1


@dataclass(frozen=True)
class Quantity:
    """Readings outside `possible` are a failed sensor's."""

    unit: str
    conversions: _Conversions
    role: Role | None = None
    possible: tuple[float, float] = (-np.inf, np.inf)


QUANTITIES = {
    "photosynthesis": Quantity("µmol/m²/s", _MICROMOLES, "target"),
    "transpiration": Quantity("mmol/m²/s", {"mmol.*": _SAME, "mol.*": (1000.0, 0.0)}, "target"),
    "conductance": Quantity("mol/m²/s", {"mol.*": _SAME, "mmol.*": (0.001, 0.0)}, "target"),
    "leaf_temperature": Quantity("°C", _TEMPERATURE, "target", (-90, 100)),
    "leaf_vpd": Quantity("kPa", _PRESSURE, "target"),
    "intercellular_co2": Quantity("µmol/mol", _MICROMOLES),
    "co2": Quantity("µmol/mol", {**_MICROMOLES, "ppm": _SAME}),
    "par": Quantity("µmol/m²/s", _MICROMOLES, possible=(-100, 20_000)),
    "solar_radiation": Quantity(
        "W/m²", {"w(atts)?m(eter)?2": _SAME, "kwm2": (1000.0, 0.0)}, possible=(-100, 3000)
    ),
    "air_temperature": Quantity("°C", _TEMPERATURE, possible=(-90, 100)),
    "temperature": Quantity("°C", _TEMPERATURE, possible=(-200, 800)),
    "humidity": Quantity("%", {"%(rh)?|percent|rh|fraction": _SAME}, possible=(-5, 110)),
    "pressure": Quantity("kPa", _PRESSURE, possible=(30, 120)),
}


def with_standard_columns(data: Dataset, patterns: Mapping[str, str]) -> Dataset:
    """`patterns` match the whole names of the columns that hold each quantity; several are numbered."""
    derived, copies, notices = {}, {}, []
    for standard, pattern in patterns.items():
        quantity = QUANTITIES[standard]
        found = {
            name: conversion
            for name, column in data.columns.items()
            if re.fullmatch(pattern, name) and (conversion := _conversion(quantity, column.unit or ""))
        }
        for number, (own, (scale, offset)) in enumerate(found.items(), 1):
            name = standard if len(found) == 1 else f"{standard}_{number}"
            (values,) = data.read([own])
            if name in (*data.columns, *data.other_columns) or np.isnan(values).all():
                continue
            if (
                standard == "humidity"
                and 0 < np.nanmax(values) <= _MOST_AS_FRACTION
                and _may_be_fraction(data)
            ):
                scale = 100.0
                notices.append(f"{own!r} is a fraction, so {name} is 100 times it")
            convert = partial(_convert, scale=scale, offset=offset, possible=quantity.possible)
            if n_impossible := int(np.count_nonzero(np.isnan(convert(values)) & ~np.isnan(values))):
                notices.append(f"{name} leaves out {count_of(n_impossible, 'impossible reading')} of {own!r}")
            derived[name] = Derived(Column(quantity.unit, quantity.role), (own,), convert)
            copies[name] = own
    data = with_derived(data, derived)
    return replace(data, copies={**data.copies, **copies}, notices=(*data.notices, *notices))


def _may_be_fraction(data: Dataset) -> bool:
    """A gas analyser may well be given bone-dry air."""
    return not data.format.startswith("LI-")


def _conversion(quantity: Quantity, unit: str) -> tuple[float, float] | None:
    plain = re.sub(r"[^a-z0-9%]", "", unit.lower().translate(str.maketrans("µμ²", "uu2")))
    return next(
        (each for pattern, each in quantity.conversions.items() if re.fullmatch(pattern, plain)), None
    )


def _convert(values: FloatArray, scale: float, offset: float, possible: tuple[float, float]) -> FloatArray:
    with np.errstate(over="ignore"):
        values = values * scale + offset
    return np.where((values > possible[0]) & (values < possible[1]), values, np.nan)
