"""`plantrc flowering predict` as a function: from a model or a trial, and any kind of weather, to dates.

It stands outside `flowering` because it reads schedules and rigs, of which analysis knows nothing.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from plantrc.errors import PlantrcError
from plantrc.flowering.chamber import chamber_weather, kind_of_weather
from plantrc.flowering.evaluation import Progress
from plantrc.flowering.forecast import Forecast
from plantrc.flowering.inputs import Source, read_flowering_tables
from plantrc.flowering.model import FloweringModel, train_flowering
from plantrc.flowering.prediction import predict_flowering, rows_to_predict
from plantrc.importers.loading import load_dataset


def forecast_flowering(
    model: FloweringModel | Source | None = None,
    *,
    observations: Source | None = None,
    weather: Source | None = None,
    environments: Source | None = None,
    markers: Source | None = None,
    schedule: Source | None = None,
    rig: Source | None = None,
    run: Source | None = None,
    temperature: str | None = None,
    light: str | None = None,
    humidity: str | None = None,
    time_column: str | None = None,
    tz: str | None = None,
    genotypes: Sequence[str] = (),
    sowing_date: date | None = None,
    on_progress: Progress | None = None,
    **cells: Any,
) -> Forecast:
    """The arguments are the command's options. Without a `model`, one is trained on the observations."""
    if not model and not (observations and weather):
        raise PlantrcError("give a --model from `plantrc flowering train`, or --observations and --weather")
    fitted = FloweringModel.load(model) if isinstance(model, Source) else model
    sources = {"schedule": schedule, "run": run, "weather": weather if fitted else None}
    if len(given := [kind for kind, path in sources.items() if path]) > 1:
        raise PlantrcError(f"--{given[0]} and --{given[1]} both give the weather; keep one")
    if fitted and weather and (kind := kind_of_weather(Path(weather), **cells)) != "daily":
        schedule, run = (weather, None) if kind == "schedule" else (None, weather)
        weather = None

    columns = {"temperature": temperature, "light": light, "humidity": humidity}
    chamber = None
    if schedule:
        # Only a schedule needs the rig's modules, which are slow to import.
        from plantrc.rig.loading import load_rig, rig_beside
        from plantrc.schedule.csv_format import read_schedule
        from plantrc.schedule.setpoints import schedule_dataset

        rows = read_schedule(schedule, encoding=cells.get("encoding", "utf-8-sig"))
        played = schedule_dataset(
            rows, load_rig(rig or rig_beside(Path(schedule))), sowing_date or date.today()
        )
        chamber = chamber_weather(played, **columns)
    elif run:
        chamber = chamber_weather(load_dataset(run, time_column=time_column, tz=tz, **cells), **columns)
    else:
        for name, value in {**columns, "rig": rig, "time-column": time_column, "tz": tz}.items():
            if value:
                raise PlantrcError(f"--{name} needs a --schedule or a --run")

    inputs = read_flowering_tables(
        observations=observations, weather=weather, environments=environments, markers=markers, **cells
    )
    if fitted is None:
        fitted = train_flowering(inputs, on_progress=on_progress).model
        is_elsewhere = chamber or genotypes or sowing_date
        inputs = replace(inputs, observations=None) if is_elsewhere else rows_to_predict(inputs)
    inputs = replace(inputs, weather=chamber or inputs.weather)
    return predict_flowering(fitted, inputs, genotypes=genotypes, sowing_date=sowing_date)
