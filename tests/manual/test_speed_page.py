import re

from plantrc.cli.main import main
from support import ROOT

PAGE = (ROOT / "docs" / "speed.md").read_text("utf-8")


def test_every_command_has_been_timed():
    names = [
        f"{name} {inner}".strip()
        for name, command in main.commands.items()
        for inner in getattr(command, "commands", [""])
    ]
    rows = "".join(re.findall(r"^\| (.*?) \|", PAGE, re.MULTILINE))
    assert len(names) > 30 and [name for name in names if not re.search(f"`{name}[` ]", rows)] == []
