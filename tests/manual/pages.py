"""What the pages of the manual show: the steps in their blocks, and the code that their text quotes."""

import re
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt

from support import ROOT

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
RUN_LANGUAGES = ("sh", "console", "python")

# The only lines that are not run. test_quoted.py checks that their extra, target or script exists.
NOT_RUN = {
    "pip install ": "it needs the network; tests/install.sh installs the wheel",
    "make ": "it installs packages, and may run these very tests",
    "python benchmarks/": "it takes minutes",
}


@dataclass(frozen=True)
class Step:
    """A line for the shell, with the output that the page shows for it; or a whole block of Python."""

    line: int
    text: str
    is_python: bool = False
    shown: str = ""

    @property
    def is_run(self):
        return not self.text.startswith(tuple(NOT_RUN))


@cache
def tokens(path):
    return MarkdownIt().enable("table").parse(path.read_text("utf-8"))


def steps(path):
    for block in tokens(path):
        if block.type == "fence" and block.info in RUN_LANGUAGES:
            yield from _steps_of(block.content, block.info, first_line=block.map[0] + 2)


def _steps_of(content, language, first_line):
    if language == "python":
        yield Step(first_line, content, is_python=True)
        return
    command = r"(?P<text>[^#\s](?:.*\\\n)*.*)\n"
    pattern = rf"^\$ {command}(?P<shown>(?:(?!\$ ).*\n)*)" if language == "console" else f"^{command}"
    for found in re.finditer(pattern, content, re.MULTILINE):
        yield Step(first_line + content.count("\n", 0, found.start()), **found.groupdict())


def quotes(path):
    """Each piece of code in the text and the tables, with the line at which its paragraph or row starts."""
    for token in tokens(path):
        for child in token.children or ():
            if child.type == "code_inline":
                yield token.map[0] + 1, child.content
