from dataclasses import replace

import pytest

from plantrc.flowering.inputs import read_flowering_tables
from plantrc.flowering.model import train_flowering
from plantrc.flowering.synthetic import simulate_trial


@pytest.fixture(scope="session")
def tables():
    """Long days hasten this crop. Lines from L51 on have markers, but were never grown."""
    trial = simulate_trial(7, 60, effects={"daylength_h": 0.06}, holes=0.03, seed=1)
    return replace(trial, observations=trial.observations[trial.observations.index % 60 < 50])


@pytest.fixture(scope="session")
def paths(tables, tmp_path_factory):
    return tables.write(tmp_path_factory.mktemp("trial"))


@pytest.fixture(scope="session")
def inputs(paths):
    return read_flowering_tables(**paths)


@pytest.fixture(scope="session")
def model(inputs):
    return train_flowering(inputs).model


@pytest.fixture(scope="session")
def model_file(model, paths):
    path = paths["weather"].with_name("model.json")
    model.save(path)
    return path
