import shutil
from functools import cache

import pytest

from manual.inputs import simulate
from manual.pages import PAGES
from manual.reader import Reader


@pytest.fixture
def reader(page, tmp_path, monkeypatch):
    with Reader(PAGES[page], tmp_path, monkeypatch) as reader:
        yield reader


@pytest.fixture(scope="session")
def give_run(tmp_path_factory):
    """Copies a simulated run to a path. Each is simulated once."""

    @cache
    def made(**options):
        return simulate(tmp_path_factory.mktemp("simulated") / "run", **options)

    return lambda path, **options: shutil.copytree(made(**options), path)
