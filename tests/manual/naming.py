"""Whether a quoted command names things that exist, for those that are not run."""

import re
import tomllib

import click

from plantrc.cli.main import main
from support import ROOT

OPTION = re.compile(r"(?<![\w-])--?[a-z][a-z0-9-]*")


def subcommands(command):
    if not isinstance(command, click.Group):
        return {}
    context = click.Context(command)
    return {name: command.get_command(context, name) for name in command.list_commands(context)}


def options(command):
    """Of a command and of all below it, by each of their flags."""
    found = [
        (flag, parameter)
        for parameter in command.get_params(click.Context(command, **main.context_settings))
        for flag in (*parameter.opts, *parameter.secondary_opts)
    ]
    return found + [pair for below in subcommands(command).values() for pair in options(below)]


def mistakes(text):
    """What a command line names that is not there. It may lack `plantrc`, or begin with an option."""
    program, *words = re.sub(r" +#.*", "", text).split() or [""]
    if program == "plantrc":
        return _plantrc_mistakes(words)
    if program in subcommands(main) or re.match("--[a-z]", program):
        return _plantrc_mistakes([program, *words])
    if program == "make":
        rules = re.findall(r"^([\w -]+):(?!=)", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
        return [word for word in words if "=" not in word and word not in " ".join(rules).split()]
    if program == "pip":
        extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
            "optional-dependencies"
        ]
        return [
            name for names in re.findall(r"\[(.+)]", text) for name in names.split(",") if name not in extras
        ]
    if program in ("python", "pytest") and words and words[0].startswith(("benchmarks/", "tests/")):
        if not (ROOT / words[0]).exists():
            return words[:1]
        if program == "python":
            return [
                flag
                for flag in OPTION.findall(text)
                if f'"{flag}"' not in (ROOT / words[0]).read_text("utf-8")
            ]
    return []


def _plantrc_mistakes(words):
    command = main
    while words and (below := subcommands(command)) and re.fullmatch("[a-z][a-z-]*", words[0]):
        if words[0] not in below:
            return words[:1]
        command, words = below[words[0]], words[1:]
    known, found = options(command), []
    for flag, value in zip(words, [*words[1:], ""], strict=False):
        if OPTION.fullmatch(flag) and not any(
            flag == name and _takes(option, value) for name, option in known
        ):
            found.append(f"{flag} {value}".strip())
    return found


def _takes(option, value):
    """Only a choice can be told wrong, and words in capitals are placeholders."""
    is_word = re.fullmatch("[a-z][a-z0-9]*", value)
    return not (is_word and isinstance(option.type, click.Choice)) or value in option.type.choices
