"""What is quoted and not run must still exist: in the manual, and in the messages of the source."""

import ast
import re

import pytest

from manual.naming import mistakes, subcommands
from manual.pages import NOT_RUN, PAGES, RUN_LANGUAGES, quotes, steps, tokens
from plantrc.cli.main import main
from support import ROOT

SOURCE = ROOT / "host" / "plantrc"
LANGUAGES_OF_FILES = ("", "text", "csv", "toml", "ini", "json")
CARD_SIGNATURE = "plantrc card "  # it only looks like a command
OTHER_PROGRAMS_OPTIONS = {("cli/shells.py", "--max")}
each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


@each_page
def test_quoted_commands_name_what_exists(page):
    lines = [(step.line, step.text) for step in steps(page) if not step.is_run]
    lines += [(line, text) for line, text in quotes(page) if not text.startswith(CARD_SIGNATURE)]
    assert [(line, text) for line, text in lines if mistakes(text)] == []


@each_page
def test_no_command_hides_in_a_block_that_is_not_run(page):
    for block in tokens(page):
        if block.type in ("fence", "code_block") and block.info not in RUN_LANGUAGES:
            assert block.info in LANGUAGES_OF_FILES, f"line {block.map[0] + 1}: how is {block.info} run?"
            command = re.search(r"^(\$ |plantrc |python |pytest |make |pip ).*", block.content, re.MULTILINE)
            assert block.info or not command, f"line {block.map[0] + 1}: label it sh, or text if it is output"


@each_page
def test_links_and_paths_lead_somewhere_and_the_readme_lists_the_page(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    for name, heading in targets:
        target = page.parent / name if name else page
        assert target.exists() and (not heading or heading in anchors(target)), f"{name}#{heading}"
    paths = [
        text
        for _, text in quotes(page)
        if re.fullmatch(r"(host|firmware|protocol|tests|benchmarks)/\S*", text)
    ]
    assert [path for path in paths if not any(ROOT.glob(path))] == []
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES["README.md"].read_text("utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_each_kind_of_line_that_is_not_run_is_still_shown():
    shown = [step.text for page in PAGES.values() for step in steps(page)]
    assert [start for start in NOT_RUN if not any(text.startswith(start) for text in shown)] == []


def source_texts():
    """Messages, help and docstrings, with VALUE for what is filled in; and the comments of the ready rigs."""
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.JoinedStr):
                yield (
                    path,
                    "".join(
                        part.value if isinstance(part, ast.Constant) else "VALUE" for part in node.values
                    ),
                )
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield path, node.value
    for path in SOURCE.rglob("*.toml"):
        yield path, path.read_text("utf-8")


def test_the_source_suggests_only_what_exists():
    # In running text a command has no quotes, so it is known by its name or by the words that lead up to it.
    start = rf"(?:(?<=`)|(?<=: )|(?<=with )|(?<=run )|(?=plantrc (?:{'|'.join(subcommands(main))})\b))"
    patterns = (
        rf"{start}plantrc [a-z][\w -]*",
        r"(?<![\w-])--[a-z][a-z0-9-]*[a-z0-9]\b",
        r"pip install '\.\[[a-z,]+]",
    )
    suggested = {
        (str(path.relative_to(SOURCE)), found)
        for path, text in source_texts()
        for pattern in patterns
        for found in re.findall(pattern, text)
    }
    assert len(suggested) > 100
    assert sorted(pair for pair in suggested - OTHER_PROGRAMS_OPTIONS if mistakes(pair[1])) == []
