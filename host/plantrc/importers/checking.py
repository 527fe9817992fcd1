"""`plantrc check` as a function: a run's account of its samples, and the quality of any record's readings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from plantrc.dataset.quality import Quality, check_quality
from plantrc.errors import PlantrcError
from plantrc.importers.loading import Data, Reading, load_dataset
from plantrc.run.account import Account, account_for
from plantrc.run.manifest import MANIFEST_NAME


@dataclass(frozen=True)
class Check:
    """Only a run has an `account`. If its readings can't be checked, it has no `quality`."""

    account: Account | None
    quality: Quality | None
    failure: str | None

    def to_json(self) -> dict[str, Any]:
        readings = self.quality.to_json() if self.quality else {}
        return {"account": self.account and self.account.to_json(), **readings}


def check(
    data: Data,
    *,
    state: str | Sequence[str] = (),
    inputs: str | Sequence[str] = (),
    targets: str | Sequence[str] = (),
    **reading: Unpack[Reading],
) -> Check:
    """Look for faulty channels, gaps and correlated inputs in `data`, and account for a run's samples.

    `state`, `inputs` and `targets` give roles to the columns of a table that has none, by name or glob.
    `reading` are the options of `load_dataset`.
    """
    run = Path(data) if isinstance(data, Path | str) and Path(data, MANIFEST_NAME).is_file() else None
    account = account_for(run) if run else None
    failures = [f"not every sample of {data} is accounted for"] if account and not account.ok else []
    try:
        quality = check_quality(load_dataset(data, **reading), state=state, inputs=inputs, targets=targets)
    except PlantrcError as error:
        # The account says better what is wrong with a damaged run than a failure to read it does.
        if account is None:
            raise
        quality = None
        failures.append(f"the readings cannot be checked: {error}")
    return Check(account, quality, ", and ".join(failures) or None)
