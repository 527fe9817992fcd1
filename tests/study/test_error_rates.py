"""How often verdicts and intervals are wrong, over seeded 8-day records with 6 targets each.

For closer figures: PLANTRC_RECORDS=200 pytest -s --timeout 0 tests/study/test_error_rates.py
"""

import os

import numpy as np
import pytest

from plantrc.study.evaluation import evaluate
from study.records import World

SEEDS = range(int(os.environ.get("PLANTRC_RECORDS", "10")))


def rate(name, outcomes):
    print(f"\n{name}: {100 * np.mean(outcomes):.1f} % of {len(outcomes)}")
    return np.mean(outcomes)


def verdicts(control=None, **world):
    found = []
    for seed in SEEDS:
        plant = World(seed, **world)
        control_record = None if control is None else World(seed, **world | control).records(2)[1]
        found += [s.verdict for s in evaluate(plant.record(), state="s*", control=control_record).scores]
    return np.array(found)


@pytest.mark.parametrize(
    "world",
    [
        {"lamps": "smooth"},
        {"memory_h": 0.3},
        {"memory_h": 3},
        {"memory_h": 100},
        {"drift": 1},
        {"step_s": 603, "memory_h": 0.3},
        {"step_s": 1500, "memory_h": 0.3},
    ],
    ids=str,
)
def test_a_shared_daily_cycle_is_not_shown(world):
    assert rate(f"not shown without a link, {world}", verdicts(**world) == "not shown") >= 0.95


@pytest.mark.parametrize("memory_h", [3, 24])
def test_a_clear_link_is_found(memory_h):
    found = verdicts(link=0.5, memory_h=memory_h)
    assert rate(f"not shown with a link, memory {memory_h} h", found == "not shown") <= 0.1
    assert "plant" not in found


def test_a_link_that_the_control_lacks_is_the_plants():
    assert rate("plant, control without the link", verdicts({"link": 0}, link=0.5) == "plant") >= 0.9


@pytest.mark.parametrize("memory_h", [3, 24])
def test_a_control_against_a_control_is_not_a_plant(memory_h):
    found = verdicts({}, link=0.5, memory_h=memory_h)
    assert rate(f"plant, control with the link, memory {memory_h} h", found == "plant") <= 0.05


@pytest.mark.parametrize("split", ["days", "last:0.25"])
@pytest.mark.parametrize("memory_h", [3, 24])
def test_intervals_cover_the_nmse_of_the_same_readout_on_120_new_days(split, memory_h):
    covered = []
    for seed in SEEDS:
        world = World(seed, link=0.5, memory_h=memory_h)
        evaluation, future = evaluate(world.record(), state="s*", split=split), world.record(120)
        seen_s = evaluation.data.time_us[evaluation.split.parts() < 0] // 10**6 % 86_400
        like_test = np.isin(future.time_us // 10**6 % 86_400, seen_s)
        for score in evaluation.scores:
            truth = future.read([score.task])[0][like_test]
            errors = score.readout.apply_to(future, evaluation.columns.state)[like_test] - truth
            assert score.ci[0] < score.nmse < score.ci[1]
            covered.append(score.ci[0] <= np.mean(errors**2) / truth.var() <= score.ci[1])
    # The true rate at 24 h is little above 90 %, so a short run may fall below it by chance.
    standard_error = np.sqrt(0.9 * 0.1 / len(covered))
    assert rate(f"covered, {split}, memory {memory_h} h", covered) >= 0.9 - standard_error
