"""Walks the tree of commands, so that a new one cannot drift from the others."""

import re
import subprocess
import sys
from collections import defaultdict

import click
import pytest
from click.testing import CliRunner

from plantrc.cli import suggestions
from plantrc.cli.command import Command, Option
from plantrc.cli.main import main
from plantrc.cli.values import NewFile
from plantrc.rig.loading import READY_RIGS
from plantrc.rig.protection import PLANT_PRESETS
from plantrc.study.full_study import PARTS
from support import ROOT


def walk(group, path=()):
    for name, command in group.commands.items():
        yield " ".join([*path, name]), command
        if isinstance(command, click.Group):
            yield from walk(command, (*path, name))


EVERYTHING = dict(walk(main))
COMMANDS = {name: each for name, each in EVERYTHING.items() if not isinstance(each, click.Group)}
OPTIONS = [
    (name, param)
    for name, each in COMMANDS.items()
    for param in each.params
    if isinstance(param, click.Option)
]
CONTEXT = click.Context(main)
# The only names that take values of two kinds, and the command that differs from the rest.
OTHER_MEANINGS = {
    ("note", "--exclude"),
    ("sim", "--control"),
    ("schedule diurnal", "--day"),
    ("schedule diurnal", "--night"),
}
# Each of these is one kind of value, whose purpose its command explains.
OWN_HELP = {"--model", "--duration", "--step", "--gap"}


def variants(describe):
    found = defaultdict(set)
    for name, option in OPTIONS:
        if (name, option.opts[-1]) not in OTHER_MEANINGS:
            found[option.opts[-1]].add(describe(option))
    return {flag for flag, kinds in found.items() if len(kinds) > 1}


def test_help_imports_nothing_heavy():
    script = "import sys, plantrc.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "click" in loaded
    assert not loaded & {"numpy", "pandas", "pyarrow", "pydantic", "rich", "matplotlib", "serial", "filelock"}


@pytest.mark.parametrize("name", EVERYTHING)
def test_a_summary_is_a_whole_sentence_on_one_line_of_its_group(name):
    *group, _ = name.split()
    listing = CliRunner().invoke(main, [*group, "--help"], terminal_width=78).stdout
    assert EVERYTHING[name].short_help.endswith(".") and EVERYTHING[name].short_help in listing


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_shows_every_option_and_the_few_that_matter_first(name):
    page = CliRunner().invoke(main, [*name.split(), "-h"], terminal_width=500).stdout
    assert all(option.help in page for owner, option in OPTIONS if owner == name)
    assert not re.search(r"INTEGER|FLOAT|RANGE|\bPATH\b|DIRECTORY|<=|default: (True|False|\()", page)
    assert len(page.split("Options:\n")[1].split("\n\n")[0].splitlines()) <= 14


def test_every_option_has_a_sentence_of_help_and_leaves_its_default_to_the_brackets():
    for name, option in OPTIONS:
        assert isinstance(option, Option) and re.fullmatch(r"\w.*\.", option.help), (name, option)
        assert not re.search("default|left out", option.help, re.IGNORECASE), (name, option)


def test_one_name_has_one_type_metavar_and_help():
    assert variants(lambda option: (type(option.type), option.nargs, option.is_flag)) == {"--output"}
    assert variants(lambda option: option.make_metavar(CONTEXT)) == {"--output"}
    assert variants(lambda option: option.help.removesuffix(" May be repeated.")) == OWN_HELP
    assert {option.opts[0] for _, option in OPTIONS if "--output" in option.opts} == {"-o"}


def test_a_model_is_the_first_argument_or_else_an_option():
    for command in COMMANDS.values():
        assert [param.name for param in command.params].count("model") <= 1
        assert (
            "model" not in [param.name for param in command.params if isinstance(param, click.Argument)][1:]
        )


def test_every_command_that_ends_has_json():
    assert all(isinstance(command, Command) for command in COMMANDS.values())
    assert set(COMMANDS) - {name for name, option in OPTIONS if "--json" in option.opts} == {"sim"}


def test_every_command_that_writes_a_file_can_overwrite_it():
    writing = {name for name, option in OPTIONS if isinstance(option.type, NewFile)}
    assert writing | {"init"} == {name for name, option in OPTIONS if "--overwrite" in option.opts}


def test_only_commands_that_are_quick_or_have_a_screen_of_their_own_lack_a_bar():
    asking = {"erase-card", "calibrate clip", "calibrate output"}
    lacking = {name for name, command in COMMANDS.items() if not command.doing}
    assert lacking == {"init", "note", "sim", "record", *asking}


def test_choices_that_are_spelt_out_to_keep_the_start_quick_are_the_librarys():
    choices = {option.opts[0]: getattr(option.type, "choices", None) for option in COMMANDS["init"].params}
    assert (choices["--board"], choices["--preset"]) == (tuple(READY_RIGS), tuple(PLANT_PRESETS))
    assert suggestions.TASK_KINDS == PARTS


def test_the_manual_lists_every_command():
    page = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    rows = re.findall(r"^\| (`.*?) \|", page.partition("## Commands")[2].partition("\n## ")[0], re.MULTILINE)
    listed = set()
    for row in rows:
        first, *others = re.findall(r"`(.*?)`", row)
        listed |= {first, *(" ".join([*first.split()[:-1], other]) for other in others)}
    assert listed == set(COMMANDS)


@pytest.mark.parametrize(
    "line",
    [
        "demo --out new",
        "sim --dir new --speed 9 --control --listen 127.0.0.1:7070",
        "flash --port sim --rig f",
        "note . text --exclude start now",
        "import f f --into . --tz UTC",
        "train f --state a --target b --readout best --split days -o m --json",
        "eval f --state a --input b --target c --control f --model f --tasks targets,narma --subsets all "
        "--split days --exclude d --alpha 1 --report r.html --json",
        *(
            f"flowering {verb} --observations f --weather f --environments f --markers f --json"
            for verb in ("eval", "train", "predict", "explain")
        ),
        *(
            f"traits {verb} f --target a --log --fold-column b --json"
            for verb in ("eval", "train", "predict", "map")
        ),
    ],
)
def test_the_forms_that_other_scripts_rely_on_are_accepted(cli, tmp_path, monkeypatch, line):
    (tmp_path / "f").touch()
    reached = []
    monkeypatch.setattr(Command, "invoke", lambda command, context: reached.append(command))
    cli(*line.split())
    assert len(reached) == 1
