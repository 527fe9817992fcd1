"""Prints the tables of docs/speed.md: `speed.py [--write] [HEADING...]`, or all but those of traits.

Under each heading the page holds one table, which is the output of one script.
"""

import argparse
import compileall
import re
import sys

from timing import HERE, run

PAGE = HERE.parent / "docs" / "speed.md"
SCRIPTS = {
    "The study": ["eval_vs_sklearn.py"],
    "Wide readouts": ["wide_vs_himalaya.py"],
    "Importing": ["import_vs_pandas.py"],
    "Recording": ["recorder_load.py"],
    "Soft sensors": ["soft_sensor_speed.py"],
    "Explaining": ["explain_vs_sklearn.py"],
    "Flowering": ["flowering_speed.py"],
    "Every command": ["every_command.py", "sized"],
    "Commands without a size": ["every_command.py", "unsized"],
    "Traits": ["traits_speed.py"],
    "Trait commands": ["every_command.py", "traits"],
}


def with_table(page: str, heading: str, table: str) -> str:
    found = re.search(rf"^## {heading}\n(?:(?!## |\|).*\n)*((?:\|.*\n)+)", page, re.MULTILINE)
    if not found:
        sys.exit(f"{PAGE} has no table under {heading}")
    return page[: found.start(1)] + table + page[found.end(1) :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("headings", nargs="*", default=[name for name in SCRIPTS if "Trait" not in name])
    parser.add_argument("--write", action="store_true", help="also put them in the page")
    options = parser.parse_args()
    # The peers run from bytecode, as an installed plantrc does.
    for folder in ("host", "protocol", "firmware"):
        compileall.compile_dir(HERE.parent / folder, quiet=1)
    for heading in options.headings:
        table = run(sys.executable, *SCRIPTS[heading]).output.strip() + "\n"
        print(f"## {heading}\n\n{table}", flush=True)
        if options.write:
            PAGE.write_text(with_table(PAGE.read_text("utf-8"), heading, table), "utf-8")


if __name__ == "__main__":
    main()
