from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from plantrc.cli.main import main
from support import Rigged, find_micropython, skip_unless_ci

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.register_profile("campaign", deadline=None, database=None, max_examples=10_000)
settings.load_profile("seeded")

_CACHE_NUMBERS = count()
SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_configure(config):
    config.addinivalue_line("markers", "costly: left out of `make test`, and run by `make test-manual`")


@pytest.fixture(autouse=True)
def nobody_to_alert(monkeypatch):
    """No test may send an alert to the user's own service."""
    monkeypatch.delenv("PLANTRC_ALERT", raising=False)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """No test may read or fill the user's cache."""
    monkeypatch.setenv("PLANTRC_CACHE", str(tmp_path_factory.getbasetemp() / f"cache-{next(_CACHE_NUMBERS)}"))


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        skip_unless_ci("other labs' data is not at ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def micropython():
    return find_micropython()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run `plantrc ARGS` in an empty folder. A traceback or the wrong exit status fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*args, fails=False):
        result = CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run


@pytest.fixture
def make_board(tmp_path):
    made = []

    def make(**options):
        made.append(Rigged(tmp_path / f"flash-{len(made)}", **options))
        return made[-1]

    yield make
    for board in made:
        board.virtual.cut_power()


@pytest.fixture
def board(make_board):
    return make_board()
