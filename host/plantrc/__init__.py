"""Use a living plant as a physical reservoir computer.

Each name is imported when it is first used, so that importing plantrc costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from plantrc.errors import PlantrcError as PlantrcError
from plantrc_protocol import RELEASE

if TYPE_CHECKING:
    from plantrc.batch.cache import Cache as Cache
    from plantrc.batch.runs import compare_runs as compare_runs
    from plantrc.batch.workers import Workers as Workers
    from plantrc.calibrating.compensation import fit_compensation as fit_compensation
    from plantrc.calibrating.measuring import measure_point as measure_point
    from plantrc.calibrating.points import Point as Point
    from plantrc.calibrating.points import calibrate_channel as calibrate_channel
    from plantrc.calibrating.points import calibrate_output as calibrate_output
    from plantrc.calibrating.stored_runs import apply_calibration as apply_calibration
    from plantrc.dataset.quality import check_quality as check_quality
    from plantrc.dataset.synchronising import estimate_offset as estimate_offset
    from plantrc.demonstration import run_demo as run_demo
    from plantrc.deployment.uploading import deploy as deploy
    from plantrc.deployment.uploading import undeploy as undeploy
    from plantrc.experiment import clear_trips as clear_trips
    from plantrc.experiment import erase_card as erase_card
    from plantrc.experiment import start as start
    from plantrc.experiment import status as status
    from plantrc.experiment import stop as stop
    from plantrc.experiment import upload as upload
    from plantrc.explain.sensors import explain_target as explain_target
    from plantrc.flashing.flash import flash as flash
    from plantrc.flowering.chamber import chamber_weather as chamber_weather
    from plantrc.flowering.evaluation import evaluate_flowering as evaluate_flowering
    from plantrc.flowering.explanation import explain_flowering as explain_flowering
    from plantrc.flowering.inputs import read_inputs as read_inputs
    from plantrc.flowering.model import FloweringModel as FloweringModel
    from plantrc.flowering.model import train_flowering as train_flowering
    from plantrc.flowering.prediction import predict_flowering as predict_flowering
    from plantrc.flowering.synthetic import simulate_trial as simulate_trial
    from plantrc.hyperspectral.cubes import read_cube as read_cube
    from plantrc.hyperspectral.folder import CubeOptions as CubeOptions
    from plantrc.importers.cube_series import load_cubes as load_cubes
    from plantrc.importers.importing import import_files as import_files
    from plantrc.importers.importing import import_into_run as import_into_run
    from plantrc.importers.loading import dataset_from_frame as dataset_from_frame
    from plantrc.importers.loading import load_dataset as load_dataset
    from plantrc.monitoring.delivery import send_test_alert as send_test_alert
    from plantrc.monitoring.monitor import Monitor as Monitor
    from plantrc.readout.estimator import DaySplit as DaySplit
    from plantrc.readout.estimator import RidgeReadout as RidgeReadout
    from plantrc.readout.model_file import load_model as load_model
    from plantrc.readout.model_file import save_model as save_model
    from plantrc.recording.notes import add_note as add_note
    from plantrc.recording.recorder import record as record
    from plantrc.report.html import export_results as export_results
    from plantrc.report.html import write_report as write_report
    from plantrc.report.importance import write_explanation as write_explanation
    from plantrc.report.study_terminal import print_study as print_study
    from plantrc.report.terminal import print_scores as print_scores
    from plantrc.rig.loading import load_rig as load_rig
    from plantrc.run.account import account_for as account_for
    from plantrc.scaffold import init as init
    from plantrc.schedule.csv_format import format_schedule as format_schedule
    from plantrc.schedule.csv_format import read_schedule as read_schedule
    from plantrc.schedule.figure import plot_schedule as plot_schedule
    from plantrc.schedule.generators import random_schedule as random_schedule
    from plantrc.schedule.generators import repeat_schedule as repeat_schedule
    from plantrc.schedule.generators import uniform_schedule as uniform_schedule
    from plantrc.schedule.shapes import diurnal_schedule as diurnal_schedule
    from plantrc.schedule.shapes import impulse_schedule as impulse_schedule
    from plantrc.schedule.shapes import multisine_schedule as multisine_schedule
    from plantrc.schedule.summary import summarise_schedule as summarise_schedule
    from plantrc.sensing.adaptation import adapt as adapt
    from plantrc.sensing.training import predict as predict
    from plantrc.sensing.training import train as train
    from plantrc.sensing.transfer import score_model as score_model
    from plantrc.sim.camera import simulate_camera as simulate_camera
    from plantrc.sim.serving import serve as serve
    from plantrc.sim.virtual_board import VirtualBoard as VirtualBoard
    from plantrc.study.benchmark_plan import BenchmarkOptions as BenchmarkOptions
    from plantrc.study.capacity import information_capacity as information_capacity
    from plantrc.study.evaluation import evaluate as evaluate
    from plantrc.study.full_study import run_study as run_study
    from plantrc.study.narma import narma as narma
    from plantrc.traits.evaluation import evaluate_traits as evaluate_traits
    from plantrc.traits.map_files import write_trait_map as write_trait_map
    from plantrc.traits.mapping import map_traits as map_traits
    from plantrc.traits.model import load_trait_model as load_trait_model
    from plantrc.traits.model import save_trait_model as save_trait_model
    from plantrc.traits.model import train_traits as train_traits
    from plantrc.traits.output import add_traits_to_run as add_traits_to_run
    from plantrc.traits.prediction import predict_traits as predict_traits
    from plantrc.traits.report import write_trait_report as write_trait_report
    from plantrc.traits.study import load_trait_study as load_trait_study
    from plantrc.traits.terminal import print_trait_scores as print_trait_scores

__version__ = RELEASE

_MODULES = {
    "account_for": "run.account",
    "add_note": "recording.notes",
    "add_traits_to_run": "traits.output",
    "BenchmarkOptions": "study.benchmark_plan",
    "Cache": "batch.cache",
    "calibrate_channel": "calibrating.points",
    "calibrate_output": "calibrating.points",
    "chamber_weather": "flowering.chamber",
    "check_quality": "dataset.quality",
    "clear_trips": "experiment",
    "compare_runs": "batch.runs",
    "CubeOptions": "hyperspectral.folder",
    "dataset_from_frame": "importers.loading",
    "DaySplit": "readout.estimator",
    "deploy": "deployment.uploading",
    "diurnal_schedule": "schedule.shapes",
    "erase_card": "experiment",
    "estimate_offset": "dataset.synchronising",
    "evaluate": "study.evaluation",
    "evaluate_flowering": "flowering.evaluation",
    "evaluate_traits": "traits.evaluation",
    "explain_flowering": "flowering.explanation",
    "explain_target": "explain.sensors",
    "export_results": "report.html",
    "fit_compensation": "calibrating.compensation",
    "flash": "flashing.flash",
    "FloweringModel": "flowering.model",
    "format_schedule": "schedule.csv_format",
    "import_files": "importers.importing",
    "import_into_run": "importers.importing",
    "impulse_schedule": "schedule.shapes",
    "information_capacity": "study.capacity",
    "init": "scaffold",
    "load_cubes": "importers.cube_series",
    "load_dataset": "importers.loading",
    "load_model": "readout.model_file",
    "load_rig": "rig.loading",
    "load_trait_model": "traits.model",
    "load_trait_study": "traits.study",
    "map_traits": "traits.mapping",
    "measure_point": "calibrating.measuring",
    "Monitor": "monitoring.monitor",
    "multisine_schedule": "schedule.shapes",
    "narma": "study.narma",
    "plot_schedule": "schedule.figure",
    "Point": "calibrating.points",
    "predict": "sensing.training",
    "predict_flowering": "flowering.prediction",
    "predict_traits": "traits.prediction",
    "print_scores": "report.terminal",
    "print_study": "report.study_terminal",
    "print_trait_scores": "traits.terminal",
    "random_schedule": "schedule.generators",
    "read_cube": "hyperspectral.cubes",
    "read_inputs": "flowering.inputs",
    "read_schedule": "schedule.csv_format",
    "adapt": "sensing.adaptation",
    "apply_calibration": "calibrating.stored_runs",
    "record": "recording.recorder",
    "repeat_schedule": "schedule.generators",
    "RidgeReadout": "readout.estimator",
    "run_demo": "demonstration",
    "run_study": "study.full_study",
    "save_model": "readout.model_file",
    "save_trait_model": "traits.model",
    "score_model": "sensing.transfer",
    "send_test_alert": "monitoring.delivery",
    "serve": "sim.serving",
    "simulate_camera": "sim.camera",
    "simulate_trial": "flowering.synthetic",
    "start": "experiment",
    "status": "experiment",
    "stop": "experiment",
    "summarise_schedule": "schedule.summary",
    "train": "sensing.training",
    "train_flowering": "flowering.model",
    "train_traits": "traits.model",
    "undeploy": "deployment.uploading",
    "uniform_schedule": "schedule.generators",
    "upload": "experiment",
    "VirtualBoard": "sim.virtual_board",
    "Workers": "batch.workers",
    "write_explanation": "report.importance",
    "write_report": "report.html",
    "write_trait_map": "traits.map_files",
    "write_trait_report": "traits.report",
}
__all__ = ["PlantrcError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'plantrc' has no attribute {name!r}")
    return getattr(import_module(f"plantrc.{_MODULES[name]}"), name)
