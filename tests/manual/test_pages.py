"""Each page is followed as it is written, in a folder with what it takes for granted.

The reader checks every step's exit status, its JSON, the files that it names as output, and any output that
the page shows. A page with no test of its own here is followed in an empty folder.
"""

import json
import re
import shutil
import sys
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import plantrc
from flashing.conftest import bare as bare
from flashing.test_uf2 import image as uf2_image
from manual import inputs
from manual.pages import PAGES, steps
from plantrc.board.client import BoardClient
from plantrc.rig.loading import reference_rig_text

# These two need the traits extra, and are followed in tests/traits/extra.
FOLLOWED = {"traits.md", "trait-maps.md"}


def follows(page):
    FOLLOWED.add(page)
    return pytest.mark.parametrize("page", [page])


def samples(run):
    return pd.read_parquet(f"{run}/samples")


def text(path):
    return Path(path).read_text("utf-8")


@pytest.mark.costly
@follows("README.md")
def test_readme(reader):
    inputs.slow_board()
    inputs.table().to_csv("table.csv", index=False)
    reader.follow()
    assert len(samples("first/run")) == 8 * 144
    assert re.search("transpiration.*beyond clock", reader.output("eval first/run"))
    assert "sap_flow_1" in text("study.html")


@follows("experiments.md")
def test_experiments(reader):
    reader.follow()
    assert len(samples("trial/run")) == 7200 and len(samples("trial/rehearsal")) == 600
    assert pd.read_parquet("trial/predicted.parquet").transpiration.count() == 7200


@follows("python.md")
def test_python(reader):
    reader.follow()
    assert len(reader.names["samples"]) == 7200 and "SIMULATED" in text("trial/report.html")
    assert reader.names["training"].model.simulated


@follows("recording.md")
def test_recording(reader):
    reader.follow()
    assert reader.names["recording"].samples == 720
    assert plantrc.load_dataset("trial/run").n_rows == 720 - 301


@follows("schedules.md")
def test_schedules(reader):
    reader.follow()
    made = list(Path().glob("*.csv"))
    assert len(made) >= 6 and Path("week.png").read_bytes().startswith(b"\x89PNG")
    assert "Daily light integral" in reader.output("schedule show")
    for path in made:
        plantrc.summarise_schedule(
            plantrc.read_schedule(path), plantrc.load_rig()
        )  # refuses what upload would


@follows("alerts.md")
def test_alerts(reader):
    received = []

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    host, port = reader.free_address().split(":")
    server = reader.enter_context(HTTPServer((host, int(port)), Service))
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    reader.callback(server.shutdown)
    reader.stand_in("(?<=PLANTRC_ALERT=)'.*'", f"json://{host}:{port}")
    reader.attach(inputs.slow_board())
    plantrc.upload(inputs.schedule("1h"), start=True)
    reader.follow()
    assert "test" in received[0]["message"] and len(samples("strawberry")) == 6


@follows("offline.md")
def test_offline(reader):
    reader.attach(inputs.slow_board("board"))
    reader.answer("erase-card", "y")
    Path("board/card.img").write_bytes(b"\xeb\x3c\x90MSDOS5.0".ljust(510, b"\0") + b"\x55\xaa")
    reader.follow()
    assert Path("board/card.img").read_bytes().startswith(b"plantrc card 1 ")


@pytest.mark.costly
@follows("virtual-board.md")
def test_virtual_board(reader, give_run):
    give_run("trial/run")
    Path("trial/schedule.csv").write_text(plantrc.format_schedule(inputs.schedule("30h")), "utf-8")
    inputs.slow_board("empty-clips", control=True)
    reader.follow()
    assert json.loads(text("trial/control/manifest.json"))["simulation"] == "control"
    score = plantrc.evaluate("trial/run", control="trial/control").score("transpiration")
    assert f"{score.baselines.control:.3f}" in text("trial/study.html")


@pytest.mark.costly
@follows("flashing.md")
def test_flashing(reader, bare):
    # The board that stands in for a Pico has no SPI.
    Path("rig.toml").write_text(re.sub(r"\[card]\n(.+\n)+", "", reference_rig_text()), "utf-8")
    Path("RPI_PICO.uf2").write_bytes(uf2_image())
    drive = reader.drives / "RPI-RP2"
    drive.mkdir()
    (drive / "INFO_UF2.TXT").write_text("Board-ID: RPI-RP2\n")

    def has_restarted():
        """As a Pico does with an image: its drive goes, and its port comes."""
        if any(drive.glob("*.uf2")):
            (drive / "INFO_UF2.TXT").unlink(missing_ok=True)
            return True
        return False

    reader.attach(bare.port, once=has_restarted)
    reader.follow()
    assert not plantrc.status().simulated and plantrc.status("sim").simulated


@pytest.mark.costly
@follows("calibration.md")
def test_calibration(reader, give_run, monkeypatch):
    Path("rig.toml").write_text(reference_rig_text(inputs.SLOW_PERIOD), "utf-8")
    reader.attach(inputs.slow_board(control=True))
    give_run("week1")
    before = samples("week1").leaf_thickness_1

    # The virtual clips can't take shims, so the second point's 16 readings are moved instead.
    shims, read = iter([0] * 16 + [3000] * 16), BoardClient.read_sensors

    def read_with_shim(board):
        first, *others = read(board)
        return [first + next(shims, 0), *others]

    monkeypatch.setattr(BoardClient, "read_sensors", read_with_shim)
    reader.answer("calibrate clip", 100, 200)
    reader.answer("calibrate output temperature", 15.5, 22.1, 28.4)
    reader.answer("calibrate output light", 0, 248, 496)
    reader.follow()
    rig = plantrc.load_rig("rig.toml")
    assert rig.channels["leaf_thickness_1"].calibration == [[3012, 100], [7120, 200]]
    assert [value for _, value in rig.outputs["temperature"].calibration] == [15.5, 22.1, 28.4]
    assert rig.outputs["light"].par_per_unit == 15.5 and rig.channels["leaf_thickness_8"].compensation
    assert (samples("week1").leaf_thickness_1 != before).all()


@follows("quality.md")
def test_quality(reader, give_run):
    give_run("RUN")
    inputs.table().to_csv("table.csv", index=False)
    reader.follow()
    assert "leaf_thickness_1" in reader.output("check RUN")
    assert "correlated" in {finding["kind"] for finding in reader.json()["findings"]}


@follows("tables.md")
def test_tables(reader):
    frame = inputs.table()
    frame.to_csv("week1.csv", index=False, date_format="%d/%m/%Y %H:%M")
    reader.follow()
    assert reader.names["values"] == pytest.approx(frame[["clip_1", "par"]].to_numpy().T)


@follows("importing.md")
def test_importing(reader, give_run, shared_data):
    for name in ("sapflow.dat", "weather.dat"):
        shutil.copy(shared_data / "reservoirs" / "goodwin_island" / name, name)
    give_run("run")
    inputs.write_li6400_log("leaf-1", "run", "Europe/Brussels", late_s=1200)
    reader.follow()
    assert "air_temperature" in reader.output("eval site.parquet")
    assert "li6400_photosynthesis" in reader.output("eval run")
    assert "par" in reader.names["result"].data.columns


@pytest.mark.costly
@follows("hyperspectral.md")
def test_hyperspectral(reader):
    reader.follow()
    report = text("camera.html")
    assert all(words in report for words in ("SIMULATED", "background of", "number of pixels", "by place"))
    assert len(plantrc.load_model("camera.json").state) == 64 * 25


@pytest.mark.costly
@follows("study.md")
def test_study(reader, give_run):
    for name in ("RUN", "RUN1"):
        give_run(name)
    give_run("RUN2", seed=2)
    give_run("CONTROL", control=True)
    inputs.table().to_csv("table.csv", index=False)
    inputs.table().to_parquet("table.parquet")
    plantrc.save_model(plantrc.train("RUN").model, "model.json")
    reader.follow()
    assert "CONTROL" in text("study.html") and "RUN2" in text("both.html")
    assert reader.json()["scores"][0]["task"] == "transpiration"
    assert len(reader.names["subsets"]) == 6 and len(reader.names["r2_by_day"]) == 8


@follows("paper.md")
def test_paper(reader):
    frame = inputs.papers_table(0, has_plant=True)
    frame.to_csv("strawberry_1_data.csv", index=False)
    inputs.papers_table(1, has_plant=False).to_csv("control_data.csv", index=False)
    reader.stand_in("plantrc eval", "plantrc eval --json")  # for the scores in full
    reader.follow()
    found, target = reader.json(), inputs.PAPER_TRANSPIRATION
    scores = {score["task"]: score for score in found["scores"]}
    score, kept = scores[target], frame[~frame.di_4]
    train, test = kept[kept.train_val_test_split > 0], kept[kept.train_val_test_split < 0]
    state = [f"leaf_thickness_{clip}_um" for clip in range(1, 9)]
    model = make_pipeline(StandardScaler(), Ridge(score["alpha"])).fit(train[state], train[target])
    assert score["nmse"] == pytest.approx(1 - model.score(test[state], test[target]))
    assert (score["verdict"], len(score["subsets"])) == ("plant", 255)
    assert found["benchmarks"]["driver"] == inputs.PAPER_PAR
    assert {"delay:300s", "polynomial:9", "narma:10", "air_temperature_C"} <= set(scores)


@follows("results.md")
def test_results(reader, shared_data):
    for record in (shared_data / "reservoirs").iterdir():
        Path(record.name).symlink_to(record)
    reader.follow()
    published = re.findall(r"^\| `(\w+)`[^|]*\| ([\d.]+)", text(reader.page).split("## The demo")[0], re.M)
    printed = "".join(map(reader.output, ("cann_river", "goodwin_island", "millet_lysimeters")))
    assert len(published) == 11
    assert [(task, nmse) for task, nmse in published if not re.search(rf"\b{task} +{nmse}", printed)] == []


@follows("wide.md")
def test_wide(reader):
    inputs.wide_table(401).to_parquet("wide.parquet")
    reader.follow()
    scores = {score["task"]: score["nmse"] for score in reader.json()["scores"]}
    assert scores["transpiration"] < 0.01 and len(plantrc.load_model("model.json").state) == 401


@pytest.mark.costly
@follows("many-runs.md")
def test_many_runs(reader, give_run, monkeypatch):
    for seed, name in enumerate("abc", 1):
        give_run(f"runs/{name}", seed=seed)
    reader.stand_in("dask (scheduler|worker)", r"\g<0> --host 127.0.0.1 --dashboard-address 127.0.0.1:0")
    address = reader.as_typed("tcp://127.0.0.1:8786")
    assert not address.endswith(":8786"), "the page starts its scheduler elsewhere"
    cluster = SimpleNamespace(scale=lambda jobs: None, scheduler_address=address)
    slurm = SimpleNamespace(SLURMCluster=lambda **resources: nullcontext(cluster))
    monkeypatch.setitem(sys.modules, "dask_jobqueue", slurm)
    reader.follow()
    assert "<b>c</b>" in text("plants.html") and "transpiration" in reader.output("--scheduler")
    assert list(reader.names["comparison"].frames()["variation"].runs) == [3, 3]


@follows("models.md")
def test_models(reader, give_run):
    give_run("RUN")
    give_run("NEXT_RUN", seed=2)
    reader.follow()
    assert pd.read_parquet("estimates.parquet").transpiration.count() == len(samples("NEXT_RUN"))


@follows("soft-sensors.md")
def test_soft_sensors(reader, give_run):
    give_run("RUN")
    reader.follow()
    assert plantrc.load_model("model.json").readout == "best"


@follows("transfer.md")
def test_transfer(reader, give_run):
    plantrc.save_model(plantrc.train(give_run("RUN"), targets=["transpiration"]).model, "model.json")
    give_run("NEXT_RUN", seed=2)
    reader.follow()
    before, after = (plantrc.score_model(name, "NEXT_RUN").scores[0] for name in ("model.json", "new.json"))
    assert after.nmse < before.nmse / 10


@follows("deploy.md")
def test_deploy(reader, give_run):
    give_run("RUN")
    reader.attach(inputs.slow_board())
    plantrc.upload(inputs.schedule("3h"), start=True)  # as the board that has recorded RUN is left
    reader.follow()
    on_host = plantrc.predict("model.json", "NEXT_RUN").read()["transpiration"]
    assert np.asarray(samples("NEXT_RUN").estimate_transpiration) == pytest.approx(on_host, abs=0.01)


@follows("explain.md")
def test_explain(reader, give_run):
    give_run("RUN")
    inputs.table().to_csv("table.csv", index=False)
    reader.follow()
    assert {"par", "humidity"} <= {name for driver in reader.json()["drivers"] for name in driver["members"]}
    assert "leaf_thickness" in text("why.html") and Path("why.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.costly
@follows("flowering.md")
def test_flowering(reader):
    reader.follow()
    assert "Photothermal" in reader.output("flowering eval") and "thermal" in text("why.html")
    assert "L1" in reader.output("--schedule")


@pytest.mark.parametrize(
    "page",
    [name for name in PAGES if name not in FOLLOWED and any(step.is_run for step in steps(PAGES[name]))],
)
def test_every_other_page(reader):
    reader.follow()
