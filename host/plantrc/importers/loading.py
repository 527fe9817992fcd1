"""DATA, whatever it holds, as a dataset."""

from pathlib import Path
from typing import Literal

from plantrc.dataset.table import Dataset
from plantrc.run.manifest import MANIFEST_NAME, SAMPLES_NAME, Column, Manifest


def load_dataset(
    path: Path | str,
    *,
    time_column: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8-sig",
) -> Dataset:
    import pandas as pd

    path = Path(path)
    run = Manifest.load(path) if (path / MANIFEST_NAME).is_file() else None
    if path.is_dir() or path.read_bytes()[:4] == b"PAR1":
        frame = pd.read_parquet(path / SAMPLES_NAME if run else path)
    else:
        frame = pd.read_csv(path, decimal=decimal or ".", encoding=encoding)
    name = time_column or ("time" if "time" in frame else frame.columns[0])
    time = pd.to_datetime(frame.pop(name), dayfirst=date_order == "dmy", utc=True)
    return Dataset(
        source=str(path),
        time_us=time.dt.as_unit("us").astype("int64").to_numpy(),
        columns=run.columns if run else {name: Column() for name in frame.select_dtypes(["number", "bool"])},
        scan=lambda names: iter([[frame[name].to_numpy(float) for name in names]]),
        utc_offset_s=run.utc_offset_s if run else None,
        simulated=bool(run and run.simulated),
        schedule_sha256=run.schedule_sha256 if run else None,
    )
