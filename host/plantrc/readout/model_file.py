"""The model file: versioned JSON, checked in full when it is read."""

import json
import math
from dataclasses import asdict
from pathlib import Path

from plantrc.errors import PlantrcError
from plantrc.files import refuse_to_overwrite, write_text
from plantrc.readout.model import Model

MODEL_FORMAT = "plantrc-model"
MODEL_VERSION = 1
MAX_MODEL_BYTES = 16 * 2**20


def save_model(model: Model, path: Path | str, *, overwrite: bool = False) -> None:
    refuse_to_overwrite(Path(path), overwrite)
    fields = {"format": MODEL_FORMAT, "version": MODEL_VERSION, **asdict(model)}
    text = json.dumps(fields, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    if len(text.encode()) > MAX_MODEL_BYTES:
        raise PlantrcError(
            f"the model is larger than {MAX_MODEL_BYTES // 2**20} MiB; train fewer targets at once"
        )
    write_text(Path(path), text)


def load_model(path: Path | str) -> Model:
    from pydantic import TypeAdapter, ValidationError  # slow to import, and training has no need of it

    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_MODEL_BYTES + 1)
    except OSError as error:
        raise PlantrcError(f"cannot read the model {path}: {error.strerror}") from error
    not_a_model = f"{path} is not a model from `plantrc train`"
    if len(content) > MAX_MODEL_BYTES:
        raise PlantrcError(f"{not_a_model}: it is larger than {MAX_MODEL_BYTES // 2**20} MiB")
    try:
        fields = json.loads(content, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise PlantrcError(f"{not_a_model}, or is damaged: {error}") from error
    if not isinstance(fields, dict) or fields.get("format") != MODEL_FORMAT:
        raise PlantrcError(f'{not_a_model}: its "format" is not "{MODEL_FORMAT}"')
    if (version := fields.get("version")) != MODEL_VERSION:
        raise PlantrcError(
            f"{path} has model format {version!r:.20}, and this plantrc reads {MODEL_VERSION}; "
            "upgrade plantrc"
        )
    try:
        model = TypeAdapter(Model).validate_json(json.dumps(fields), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise PlantrcError(
            f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}"
        ) from error
    if fault := _find_fault(model):
        raise PlantrcError(f"{path} is damaged: {fault}")
    return model


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text:.20} is not a finite number")
    return number


def _find_fault(model: Model) -> str | None:
    names = [channel.name for channel in model.state] + [target.name for target in model.targets]
    if not model.state or not model.targets:
        return "it needs at least one state channel and one target"
    if len(set(names)) < len(names):
        return "two of its columns have the same name"
    for target in model.targets:
        readout = target.readout
        per_channel = (readout.weights, readout.state_mean, readout.state_min, readout.state_max)
        if any(len(numbers) != len(model.state) for numbers in per_channel):
            return f"the readout of {target.name} does not fit the {len(model.state)} state channels"
        if not all(math.isfinite(x) for numbers in (*per_channel, [readout.intercept]) for x in numbers):
            return f"the readout of {target.name} holds a number that is too large"
        if readout.alpha < 0:
            return f"the alpha of {target.name} is negative"
    return None
