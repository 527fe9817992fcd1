import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mean_absolute_error, r2_score

from plantrc.errors import PlantrcError
from plantrc.report.table_file import write_columns
from plantrc.traits import members
from plantrc.traits.ensemble import learn_weights
from plantrc.traits.evaluation import evaluate_traits
from plantrc.traits.model import load_trait_model, save_trait_model, train_traits
from plantrc.traits.report import write_trait_report
from plantrc.traits.scores import break_down

N = 150
ROWS = np.arange(N)


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape or N)


def score_of(study):
    return evaluate_traits(study).scores[0]


def test_scores_are_scikit_learns(made_study):
    logs = 1 + 0.3 * (normal(0) + 0.4 * normal(1))
    evaluation = evaluate_traits(made_study(normal(0), {"y": 10**logs}, log=True))
    (found,), predicted = json.loads(json.dumps(evaluation.to_json()))["scores"], evaluation.columns()["y"]
    assert found["trait"] == "y" and found["r2_ci"][0] < found["r2"] < found["r2_ci"][1]
    assert found["r2"] == pytest.approx(r2_score(logs, np.log10(predicted)))
    assert found["r2"] == pytest.approx(1 / 1.16, abs=0.05)
    assert found["mae"] == pytest.approx(mean_absolute_error(10**logs, predicted))
    assert found["nmae"] == pytest.approx(mean_absolute_error(logs, np.log10(predicted)) / np.ptp(logs))


def test_test_labels_have_no_say_in_their_own_predictions(made_study):
    y, folds = normal(0) ** 2, ROWS % 5
    honest = score_of(made_study(normal(0), {"y": y, "fold": folds}, fold_column="fold"))
    spoilt = score_of(
        made_study(normal(0), {"y": np.where(folds, y, -50), "fold": folds}, fold_column="fold")
    )
    assert_allclose(honest.predicted[::5], spoilt.predicted[::5], rtol=1e-12)


def test_naming_a_species_earns_nothing_by_default(made_study):
    species = ROWS % 30
    looks, columns = normal(0, 30, 40)[species], {"y": normal(1)[species], "species": species}
    assert score_of(made_study(looks, columns)).setups["ensemble"].r2 < 0.2
    leaky = made_study(looks, columns | {"fold": ROWS // 30}, fold_column="fold")
    assert score_of(leaky).setups["ensemble"].r2 > 0.9


def test_the_cap_applies_to_species_means_alone(made_study):
    columns = {"mean": ROWS % 10, "own": ROWS, "species": ROWS % 10}
    study = made_study(normal(0), columns, ["mean", "own"])
    assert [len(study.training_rows(trait, ROWS)) for trait in study.traits] == [80, N]
    assert len(replace(study, cap=0).training_rows(study.traits[0], ROWS)) == N


def test_all_four_setups_find_a_known_answer(made_study):
    """Half of the variance shows in the photograph, and half follows bio13 less bio14."""
    species = ROWS % 75
    look, wet, dry = normal(0, 3, 75)[:, species]
    y = 20 + look + (wet - dry) / 2**0.5
    climate = {f"bio{number}": normal(number) for number in (1, 4, 7, 12, 15)} | {"bio13": wet, "bio14": dry}
    climate["bio1"][:3] = np.nan
    study = made_study(look, {"y": y, "y_sd": np.full(N, 0.5), "species": species, **climate})
    score = score_of(study)
    r2, seen = {name: found.r2 for name, found in score.setups.items()}, np.corrcoef(look, y)[0, 1] ** 2
    assert list(r2) == ["baseline", "plasticity", "climate", "ensemble"]
    assert r2["baseline"] == pytest.approx(seen, abs=0.08) == r2["plasticity"] != r2["baseline"]
    assert r2["climate"] > 0.95 and r2["ensemble"] > 0.95 and score.weights["climate"] > 0.9
    assert "3 photographs have no climate" in study.notices[0]


def test_learnt_weights_beat_a_plain_mean_and_the_best_member():
    truths = normal(0, 5000)
    predictions = np.array([truths + 0.2 * normal(1, 5000), truths + 0.4 * normal(2, 5000), normal(3, 5000)])
    assert_allclose(learn_weights(predictions, truths, 0), np.array([25, 6.25, 0]) / 32.25, atol=0.02)


def test_cover_is_read_from_colours_that_the_network_misses(made_study):
    colours = np.random.default_rng(0).dirichlet(np.ones(4), N)
    score = score_of(made_study(normal(0), {"y": 100 * colours[:, 0]}, colours=colours))
    assert score.setups["baseline"].r2 < 0.1 and score.setups["ensemble"].r2 > 0.99
    assert score.predicted.min() >= 0


def test_a_skewed_trait_is_fitted_by_its_root(made_study):
    roots = np.abs(normal(0))
    (head,) = train_traits(made_study(roots, {"y": roots**2})).heads
    assert head.members[0].is_root
    assert not train_traits(made_study(roots, {"y": roots})).heads[0].members[0].is_root


def test_many_rows_lose_little_by_keeping_the_leading_directions(made_study, monkeypatch):
    study = made_study(normal(0, N, 5), {"y": normal(0, N, 5).sum(axis=1) + 0.5 * normal(1)})
    exact = score_of(study).predicted
    monkeypatch.setattr(members, "_MOST_EXACT_ROWS", 50)
    monkeypatch.setattr(members, "_N_DIRECTIONS", 16)
    assert 0 < np.std(score_of(study).predicted - exact) < 0.1 * np.std(exact)


def test_errors_that_follow_families_are_found_and_those_of_species_are_not():
    species, truths = ROWS % 30, normal(0)
    families = [f"f{each % 5}" for each in species]
    shifted = break_down(
        "family", families, truths, truths + (species % 5 == 2) + 0.1 * normal(1), species, False, 0
    )
    assert shifted.groups["f2"].bias == pytest.approx(1, abs=0.05) and shifted.groups["f2"].n == 30
    assert shifted.p_value < 0.01 and shifted.error_share == pytest.approx(0.16 / 0.17, abs=0.02)
    chance = [
        break_down("f", families, truths, truths + normal(seed)[species], species, False, 0)
        for seed in range(10)
    ]
    assert sum(each.p_value < 0.05 for each in chance) <= 2


def test_a_saved_model_predicts_the_same_and_a_damaged_one_is_refused(made_study, tmp_path):
    study, path = made_study(normal(0), {"y": normal(0)}), tmp_path / "model.json"
    save_trait_model(model := train_traits(study), path)
    before, after = (
        each.predict(study.inputs, [], ROWS)[0]["ensemble"] for each in (model, load_trait_model(path))
    )
    assert_allclose(before, after)
    path.write_text(path.read_text().replace('"backbone": 0', '"backbone": 3'))
    with pytest.raises(PlantrcError, match="damaged"):
        load_trait_model(path)


def test_users_text_stays_text(made_study, tmp_path):
    columns = {"<b>$y$": normal(0), "biome": ["<script>", "wet"] * 75}
    write_trait_report(
        evaluate_traits(made_study(normal(0), columns, "<b>$y$", by="biome")), tmp_path / "r.html"
    )
    page = (tmp_path / "r.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page and "<b>$" not in page
    write_columns({"=a": ["=1+1", "-33.5"], "b": np.array([-1, np.nan])}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["'=a,b", "'=1+1,-1.0", "-33.5,"]


@pytest.mark.parametrize(
    "command", ["eval {} --target y", "train {} --target y -o m", "predict {0} {0}", "map {} --target y"]
)
def test_without_the_extra_each_command_says_how_to_get_it(cli, write_table, monkeypatch, command):
    monkeypatch.setattr("plantrc.extras.find_spec", lambda _: None)
    result = cli("traits", *command.format(write_table(y=[1]).name).split(), fails=True)
    assert "pip install '.[traits]'" in result.stderr


def test_scoring_imports_nothing_of_the_extra():
    code = (
        "import sys, plantrc.cli.main, plantrc.traits.terminal, plantrc.traits.mapping; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "transformers", "rasterio", "PIL", "huggingface_hub"} & set(loaded.split())


def test_a_fit_to_the_root_is_not_biased_low(made_study):
    look = np.abs(normal(0))
    y = np.maximum(2 * look + 0.7 * normal(1), 0) ** 2
    study = made_study(look, {"y": y})
    member = train_traits(study).heads[0].members[0]
    assert member.is_root and member.predict(study.inputs, ROWS).mean() == pytest.approx(y.mean(), rel=0.02)


def test_a_line_left_out_of_the_species_table_is_mentioned(made_study, tmp_path):
    names = list("abcdefghijkl")
    lines = ["species,y,y_sd", *(f"{name},{place}.5,0.25" for place, name in enumerate(names)), "m,3"]
    (tmp_path / "means.csv").write_text("\n".join(lines))
    study = made_study(np.arange(12), {"species": names}, species_table=tmp_path / "means.csv")
    assert "means.csv: left out line 14" in study.notices[0]


def test_the_ensemble_leaves_the_baseline_as_far_as_the_evidence_goes():
    truths = np.array([1.0, 2, -1, -2])
    # Better in every row, and then in one: a mean gain of 1/4 with a variance of 3/64 keeps 1 - 3/4.
    for errors, weights in (([1, -1, 1, -1], [0, 1]), ([1, 0, 0, 0], [0.75, 0.25])):
        assert learn_weights(np.array([truths + errors, truths]), truths, 0) == pytest.approx(weights)
