"""One HTML file that needs nothing else and runs no script, from a template and its figures."""

from base64 import b64encode
from collections.abc import Callable, Collection, Mapping
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from jinja2 import DictLoader, Environment, StrictUndefined

from plantrc_protocol import RELEASE


def render_page(
    package: str,
    template: str,
    figures: Mapping[str, bytes],
    *,
    simulated: bool = False,
    filters: Mapping[str, Callable[..., Any]] | None = None,
    **values: Any,
) -> str:
    """Fill `template`, a file of `package` that extends "base.html". All values are escaped.

    Each figure is SVG or PNG, and the template shows it with `<img src="{{ figures.NAME }}">`.
    """
    sources = {
        name: files(home).joinpath(name).read_text(encoding="utf-8")
        for home, name in ((__package__, "base.html"), (package, template))
    }
    environment = Environment(
        loader=DictLoader(sources),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters or {})
    addresses = {name: _data_address(image) for name, image in figures.items()}
    return environment.get_template(template).render(
        figures=addresses, simulated=simulated, release=RELEASE, **values
    )


def folder_hider(paths: Collection[str]) -> Callable[[str], str]:
    """A filter that cuts each of the `paths` in a text to as few of its last parts as tell them apart.

    A page is made to be shared, and the folders above a file say who and where its owner is.
    """
    parts = {path: PurePath(path).parts for path in sorted(paths, key=len, reverse=True)}
    n_kept = 1
    while len({each[-n_kept:] for each in parts.values()}) < len(set(parts.values())):
        n_kept += 1

    def hide(text: str) -> str:
        for path, each in parts.items():
            if len(each) > n_kept:
                text = text.replace(path, str(PurePath(*each[-n_kept:])))
        return text

    return hide


def _data_address(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "svg+xml"
    return f"data:image/{kind};base64,{b64encode(image).decode()}"
