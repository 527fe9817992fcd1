"""The look that all figures share, and how they become bytes."""

import warnings
from collections.abc import Callable
from io import BytesIO
from typing import Literal

import matplotlib
from matplotlib.figure import Figure

ImageFormat = Literal["svg", "pdf", "png"]
# Figures by name, each as the function that draws it.
Drawings = dict[str, Callable[[], Figure]]

WIDTH_IN = 10
# Okabe and Ito's palette, which stays distinct under colour blindness.
GREEN, RED, SKY, BLUE, ORANGE, PINK = "#009E73", "#D55E00", "#56B4E9", "#0072B2", "#E69F00", "#CC79A7"
GREY, INK = "#999999", "#222222"
PALETTE = (GREEN, BLUE, ORANGE, PINK, SKY, RED, GREY, INK)

_LONGEST_LABEL = 32
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def render_figure(draw: Callable[[], Figure], image_format: ImageFormat = "svg") -> bytes:
    """Call `draw` under the shared style. The same figure always gives the same bytes."""
    with (
        warnings.catch_warnings(),
        matplotlib.rc_context(
            {
                "text.parse_math": False,  # a $ in a column's name is just a $
                "svg.fonttype": "none",
                "svg.hashsalt": "plantrc",
                "pdf.fonttype": 42,  # journals refuse the default, Type 3
                "font.size": 9,
                "axes.spines.top": False,
                "axes.spines.right": False,
                "axes.titlelocation": "left",
                "axes.titlesize": 9.5,
                "axes.titley": 1.0,  # spares a search for a free place, which is slow
                "axes.xmargin": 0,
                "legend.frameon": False,
                "lines.linewidth": 0.9,
            }
        ),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser draws the text in its own fonts
        image = BytesIO()
        draw().savefig(image, format=image_format, metadata=_UNDATED[image_format])
    return image.getvalue()


def short_label(name: str, unit: str | None = None, longest: int = _LONGEST_LABEL) -> str:
    """A user's name for something, cut to fit a figure."""
    name = "".join(character if character.isprintable() else " " for character in name)
    name = name if len(name) <= longest else name[: longest - 1] + "…"
    return f"{name} ({short_label(unit)})" if unit else name
