"""The checks of the manual must be able to fail."""

from pathlib import Path

import pytest

from manual.naming import mistakes
from manual.reader import Reader


@pytest.fixture
def follow(tmp_path, monkeypatch):
    def run(language, content):
        (tmp_path / "page.md").write_text(f"# A page\n\n```{language}\n{content}\n```\n", "utf-8")
        with Reader(tmp_path / "page.md", tmp_path, monkeypatch) as reader:
            reader.follow()

    return run


def test_lines_mean_what_they_do_in_a_shell(follow):
    follow("sh", '# a comment\nmkdir a && cd a\nNAME="b c"\nplantrc init \\\n  "$NAME"  # another; & more')
    assert Path("b c/rig.toml").exists() and Path.cwd().name == "a"


@pytest.mark.parametrize(
    ("language", "content", "message"),
    [
        ("sh", "true\nplantrc init a --nonsense", "page.md, line 5"),
        ("sh", "false | cat", "false"),
        ("sh", "plantrc status", "no board is attached"),
        ("sh", "echo socket://board.invalid:7070", "needs a stand-in"),
        ("console", "$ plantrc --version\nplantrc, version 99", "it printed"),
        ("console", "$ false &\nready", "line 4"),
        ("python", "assert 1 == 2", "line 4"),
    ],
)
def test_a_step_that_does_not_do_what_the_page_says_fails(follow, language, content, message):
    with pytest.raises(AssertionError, match=message):
        follow(language, content)


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("plantrc evaluate RUN", "evaluate"),
        ("plantrc schedule sine", "sine"),
        ("plantrc init DIR --report FILE", "--report FILE"),
        ("train --readout worst", "--readout worst"),
        ("--nonsense", "--nonsense"),
        ("make tea", "tea"),
        ("pip install '.[alerts,tea]'", "tea"),
        ("python benchmarks/tea.py", "benchmarks/tea.py"),
        ("python benchmarks/error_rates.py --tea", "--tea"),
    ],
)
def test_a_name_that_does_not_exist_is_found(text, wrong):
    assert mistakes(text) == [wrong]
