"""`plantrc deploy` as functions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from plantrc.board.client import connect
from plantrc.deployment.compiling import compile_model
from plantrc.experiment import Notify, make_way
from plantrc.readout.model import Model
from plantrc.readout.model_file import as_model
from plantrc.readout.prediction import SIMULATED_MODEL_NOTICE, step_notices
from plantrc.run.columns import ESTIMATE_PREFIX


@dataclass(frozen=True)
class Deployment:
    """`columns` are those that the board's next experiments will add to their runs."""

    board_id: str
    simulated: bool
    columns: tuple[str, ...]
    notices: tuple[str, ...] = ()


def deploy(
    model: Model | Path | str,
    port: str | None = None,
    *,
    targets: Sequence[str] = (),
    replace: bool = False,
    notify: Notify = print,
) -> Deployment:
    """Store a model on the board at `port`, which then estimates its `targets`, or all, with every sample.

    The columns of a run are fixed, so a running experiment is ended first, and only with `replace`.
    Samples that were not yet recorded are saved, and `notify` is told where.
    """
    model = as_model(model).with_targets(targets)
    with connect(port) as board:
        description = board.description
        config = compile_model(model, board.rig, description.rig_sha256)
        make_way(board, replace, notify)
        board.upload_readout(json.dumps(config, separators=(",", ":"), ensure_ascii=False).encode())
        columns = tuple(ESTIMATE_PREFIX + estimate.name for estimate in board.description.estimates)
    notices = step_notices(model, 1000 * description.sample_period_ms)
    if model.simulated and not description.simulation:
        notices.append(SIMULATED_MODEL_NOTICE)
    return Deployment(description.board_id, bool(description.simulation), columns, tuple(notices))


def undeploy(port: str | None = None, *, replace: bool = False, notify: Notify = print) -> Deployment:
    """Take the model off the board at `port`. `replace` and `notify` are those of `deploy`."""
    with connect(port) as board:
        if board.description.estimates:
            make_way(board, replace, notify)
            board.upload_readout(b"")
        return Deployment(board.description.board_id, bool(board.description.simulation), ())
