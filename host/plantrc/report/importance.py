"""Importances as a picture of where the families agree, alone or in a page."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from plantrc.errors import PlantrcError
from plantrc.explain.results import FAMILY_TITLES, Explanation
from plantrc.files import atomic_write, refuse_to_overwrite, write_text
from plantrc.report.importance_terminal import MOST_DRIVERS_SHOWN, format_error, format_range
from plantrc.report.pages import folder_hider, render_page
from plantrc.report.style import GREEN, GREY, INK, ORANGE, WIDTH_IN, ImageFormat, render_figure, short_label

_IMAGE_FORMATS: dict[str, ImageFormat] = {".png": "png", ".svg": "svg", ".pdf": "pdf"}
_COLOURS = {"all": GREEN, "some": ORANGE, "none": GREY}
_MEANINGS = {"all": "matters to every family", "some": "matters to some only", "none": "not shown to matter"}


def write_explanation(explanation: Explanation, path: Path | str, *, overwrite: bool = False) -> None:
    """A page, or the picture alone where `path` ends in .png, .svg or .pdf.

    An existing file is replaced only with `overwrite`.
    """
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm", *_IMAGE_FORMATS):
        raise PlantrcError(f"{path} must end in .html for a page, or in .png, .svg or .pdf for the picture")
    refuse_to_overwrite(path, overwrite)
    image = render_figure(lambda: _draw(explanation), _IMAGE_FORMATS.get(path.suffix.lower(), "svg"))
    if path.suffix.lower() in _IMAGE_FORMATS:
        with atomic_write(path) as scratch:
            scratch.write_bytes(image)
        return
    page = render_page(
        __package__,
        "importance.html",
        {"importance": image},
        simulated=explanation.subject.simulated,
        filters={
            "error": format_error,
            "range": format_range,
            "hide_folders": folder_hider([explanation.subject.source]),
        },
        explanation=explanation,
        titles=FAMILY_TITLES,
    )
    write_text(path, page)


def _draw(explanation: Explanation) -> Figure:
    subject, drivers = explanation.subject, explanation.drivers[:MOST_DRIVERS_SHOWN]
    figure = Figure(figsize=(WIDTH_IN, 1.6 + 0.45 * len(drivers)), layout="constrained")
    panels = figure.subplots(1, len(explanation.families), sharex=True, sharey=True)
    for panel, family in zip(panels, explanation.families, strict=True):
        _draw_family(panel, explanation, family)
    labels = ["\n".join(map(short_label, driver.label_parts)) for driver in drivers]
    panels[0].set_yticks(range(len(drivers)), labels)
    panels[0].set_ylim(len(drivers) - 0.5, -0.5)
    # One wild interval must not squash every bar.
    longest = max(
        (driver.families[family].importance for driver in drivers for family in explanation.voters), default=0
    )
    if longest > 0:
        panels[0].set_xlim(-0.2 * longest, 1.6 * longest)
    figure.suptitle(
        f"{'SIMULATED: ' * subject.simulated}{short_label(subject.target)}: rise in {subject.measure} "
        "when a driver is shuffled, with 95 % intervals; a dot where it matters",
        x=0.01,
        ha="left",
        fontsize=10.5,
    )
    handles = [Patch(color=_COLOURS[kind], label=meaning) for kind, meaning in _MEANINGS.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


def _draw_family(panel: Axes, explanation: Explanation, name: str) -> None:
    family = explanation.families[name]
    for row, driver in enumerate(explanation.drivers[:MOST_DRIVERS_SHOWN]):
        score = driver.families[name]
        colour = _COLOURS[driver.agreement if score.matters else "none"]
        panel.barh(row, score.importance, 0.6, color=colour)
        if score.matters:  # a short bar shows no colour
            panel.plot(0.04, row, "o", color=colour, transform=panel.get_yaxis_transform())
        panel.plot(score.ci, (row, row), color=INK)
        if driver.agreement != "none":
            panel.axhspan(row - 0.5, row + 0.5, color=_COLOURS[driver.agreement], alpha=0.1, lw=0, zorder=0)
    panel.axvline(0, color=INK, lw=0.6)
    panel.spines["left"].set_visible(False)
    panel.tick_params(axis="y", length=0)
    skill = f"error {format_error(family.error)}" if family.predicts else "no better than the mean"
    panel.set_title(f"{FAMILY_TITLES[name]}\n{skill}")
