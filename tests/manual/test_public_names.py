"""The Python interface, as a notebook meets it."""

import inspect
import re

import plantrc
from manual.pages import PAGES, quotes, steps


def test_every_public_name_imports_and_is_in_the_manual():
    quoted = {text.removeprefix("plantrc.").replace("-", "_") for _, text in quotes(PAGES["python.md"])}
    assert set(plantrc.__all__) <= set(dir(plantrc))
    assert [getattr(plantrc, name).__name__ for name in plantrc.__all__] == plantrc.__all__
    assert set(plantrc.__all__) - quoted == set()


def test_every_public_name_has_a_docstring():
    assert [name for name in plantrc.__all__ if not inspect.getdoc(getattr(plantrc, name))] == []


def test_the_manual_uses_only_public_names():
    shown = [step.text for page in PAGES.values() for step in steps(page)]
    shown += [text for page in PAGES.values() for _, text in quotes(page) if text.endswith(")")]
    names = {name for text in shown for name in re.findall(r"\bplantrc\.(\w+)", text)}
    assert names and names - set(plantrc.__all__) == set()
