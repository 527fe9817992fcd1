"""Each command that is timed, with the Python that does the same.

Both run in this order, each in a folder of its own, so a case may use what an earlier one wrote.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import plantrc


class Given(NamedTuple):
    """What a line may name in braces: the record's length, and the address of a board or an alert service."""

    days: str = ""
    address: str = ""


class Case(NamedTuple):
    line: str
    call: Callable[[Given], object] | None
    label: str = ""  # if the command's name is not enough


_CLIPS = [f"leaf_thickness_{number}" for number in range(1, 9)]
_SCORED = ["time", *_CLIPS, "par", "air_temperature", "humidity", "photosynthesis", "transpiration"]
_TRIAL = " ".join(f"--{name} {name}.csv" for name in ("observations", "weather", "environments"))


def _trial() -> Any:
    return plantrc.read_flowering_tables("observations.csv", "weather.csv", "environments.csv")


def _schedule(kind: str) -> Case:
    def write(given: Given) -> None:
        schedule = getattr(plantrc, f"{kind}_schedule")(plantrc.load_rig(), duration=given.days)
        Path(f"{kind}.csv").write_text(plantrc.format_schedule(schedule), "utf-8")

    return Case(f"schedule {kind} --duration {{days}} -o {kind}.csv", write)


def _show_schedule(_: Given) -> None:
    schedule, rig = plantrc.read_schedule("random.csv"), plantrc.load_rig()
    plantrc.summarise_schedule(schedule, rig)
    plantrc.plot_schedule(schedule, rig, "random.png")


def _train(readout: Any) -> Case:
    return Case(
        f"train run --target transpiration --readout {readout} -o {readout}.json",
        lambda _: plantrc.save_model(
            plantrc.train("run", targets=["transpiration"], readout=readout).model, f"{readout}.json"
        ),
        f"`train --readout {readout}`, one target",
    )


def _predict(readout: str) -> Case:
    return Case(
        f"predict {readout}.json run -o {readout}.parquet",
        lambda _: plantrc.predict(f"{readout}.json", "run").write_parquet(f"{readout}.parquet"),
        f"`predict`, {readout}",
    )


def _reading(label: str, module: str, function: str, path: str, **options: object) -> Case:
    """What no command can beat: a library's reading of the same input."""
    return Case(
        f'python -c "import {module}; {module}.{function}({path!r}, **{options})"',
        lambda _: getattr(import_module(module), function)(path, **options),
        f"*{label}*",
    )


def _trait_study() -> Any:
    return plantrc.load_trait_study("labels.csv", "area")


SIZED = [
    *map(_schedule, ("random", "diurnal", "uniform", "multisine", "repeat", "impulse")),
    Case("schedule show random.csv -o random.png", _show_schedule),
    Case("upload random.csv --port sim", lambda _: plantrc.upload("random.csv", "sim")),
    Case(
        "record again --port {address} --duration {days}",
        lambda given: plantrc.record("again", given.address, duration=given.days),
        "`record`, catching up",
    ),
    _reading("pyarrow reads the CSV file", "pyarrow.csv", "read_csv", "table.csv"),
    Case("import table.csv -o table.parquet", lambda _: plantrc.import_files("table.csv", "table.parquet")),
    _reading("pyarrow reads the run", "pyarrow.parquet", "read_table", "run/samples", columns=_SCORED),
    Case("check run", lambda _: plantrc.check("run")),
    Case("eval run", lambda _: plantrc.run_study("run")),
    Case(
        "eval run --report report.html",
        lambda _: plantrc.write_report(plantrc.run_study("run"), "report.html"),
        "`eval --report`",
    ),
    Case("explain run --target transpiration", lambda _: plantrc.explain_target("run", "transpiration")),
    _train("linear"),
    _train("best"),
    _predict("linear"),
    _predict("best"),
    Case(
        "eval run --model linear.json", lambda _: plantrc.score_model("linear.json", "run"), "`eval --model`"
    ),
    Case(
        "adapt linear.json run --first 1d -o new.json",
        lambda _: plantrc.save_model(plantrc.adapt("linear.json", "run", first="1d").model, "new.json"),
    ),
    Case("deploy linear.json --port sim", lambda _: plantrc.deploy("linear.json", "sim")),
    Case("note run Watered", lambda _: plantrc.add_note("run", "Watered")),
    Case("calibrate apply run", lambda _: plantrc.apply_calibration("run", "rig.toml")),
    Case("calibrate compensation run", lambda _: plantrc.fit_compensation("run", "rig.toml")),
    Case("sim-camera run -o cubes", lambda _: plantrc.simulate_camera("run", "cubes")),
    Case(
        "import cubes -o cubes.parquet",
        lambda _: plantrc.import_files([plantrc.load_cubes("cubes")], "cubes.parquet"),
        "`import` of those cubes",
    ),
    _reading("pyarrow reads the wide table", "pyarrow.parquet", "read_table", "wide.parquet"),
    Case(
        "eval wide.parquet --state pixel* --target target*",
        lambda _: plantrc.run_study("wide.parquet", state="pixel*", targets="target*"),
        "`eval` of the wide table",
    ),
    Case(f"flowering eval {_TRIAL}", lambda _: plantrc.evaluate_flowering(_trial())),
    Case(f"flowering explain {_TRIAL}", lambda _: plantrc.explain_flowering(_trial())),
    Case(
        f"flowering train {_TRIAL} -o crop.json",
        lambda _: plantrc.train_flowering(_trial()).model.save("crop.json"),
    ),
    Case(
        f"flowering predict --model crop.json {_TRIAL} -o dates.csv",
        lambda _: plantrc.predict_flowering(plantrc.FloweringModel.load("crop.json"), _trial()).write(
            "dates.csv"
        ),
    ),
]

UNSIZED = [
    Case("--help", None, "`--help`"),
    Case("init .", lambda _: plantrc.init(".")),
    Case(
        "calibrate clip leaf_thickness_1 --point 3000 100 --point 7000 200",
        lambda _: plantrc.calibrate_channel(
            "rig.toml", "leaf_thickness_1", [plantrc.Point(3000, 100), plantrc.Point(7000, 200)]
        ),
    ),
    Case(
        "calibrate output temperature --point 1000 12 --point 2500 31",
        lambda _: plantrc.calibrate_output(
            "rig.toml", "temperature", [plantrc.Point(1000, 12), plantrc.Point(2500, 31)]
        ),
    ),
    Case("flash --rig rig.toml --port sim", lambda _: plantrc.flash("rig.toml", "sim")),
    Case("erase-card --yes --port sim", lambda _: plantrc.erase_card("sim")),
    Case("upload schedule.csv --port sim", lambda _: plantrc.upload("schedule.csv", "sim")),
    Case("start --port sim", lambda _: plantrc.start("sim")),
    Case(
        "record run --port sim --duration 1d",
        lambda _: plantrc.record("run", "sim", duration="1d"),
        "`record`, simulating a day at 1 s as `sim` does",
    ),
    Case("status --port sim", lambda _: plantrc.status("sim")),
    Case("clear-trips --port sim", lambda _: plantrc.clear_trips("sim")),
    Case("stop --port sim", lambda _: plantrc.stop("sim")),
    Case("test-alert --alert {address}", lambda given: plantrc.send_test_alert([given.address])),
    Case("demo --seed 2027", lambda _: plantrc.run_demo("demo", seed=2027)),
]

TRAITS = [
    Case("traits eval labels.csv --target area", lambda _: plantrc.evaluate_traits(_trait_study())),
    Case(
        "traits train labels.csv --target area -o area.json",
        lambda _: plantrc.save_trait_model(plantrc.train_traits(_trait_study()), "area.json"),
    ),
    Case(
        "traits predict --model area.json labels.csv",
        lambda _: plantrc.predict_traits(plantrc.load_trait_model("area.json"), "labels.csv"),
    ),
    Case(
        "traits map labels.csv --target area -o area.tif",
        lambda _: plantrc.write_trait_map(plantrc.map_traits("labels.csv", "area"), "area.tif"),
    ),
]
