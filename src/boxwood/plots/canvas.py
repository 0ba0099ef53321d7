"""Matplotlib figures that need no pyplot, show in notebooks, and take text as it is."""

import functools
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from boxwood.errors import BoxwoodError
from boxwood.plots.palette import FAINT, INK, PAPER, RULE
from boxwood.runtime.files import replacing

Destination: TypeAlias = str | os.PathLike[str] | None

FORMATS = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}  # with no date inside
DOTS_PER_INCH, MOST_DOTS = 160, 12_000
_WIDE_FONTS = ["Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS"]


@functools.cache
def font_families() -> list[str]:
    """Matplotlib's own font, and then any at hand for the scripts that it lacks."""
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in installed), "sans-serif"]


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        return rendered(self, "png", 100)


@contextmanager
def drawing(ax: Axes | None, path: Destination, inches: tuple[float, float] = (8, 4.5)) -> Iterator[Axes]:
    """The given axes or new ones, in which a dollar sign starts no formula. The figure is saved at the end."""
    kind = None if path is None else Path(path).suffix.lower().removeprefix(".")
    if kind is not None and kind not in FORMATS:
        raise BoxwoodError(f"Cannot write {path}: a picture's name must end in .png, .svg or .pdf.")
    style: Any = {"text.parse_math": False, "text.usetex": False, "font.family": font_families(), "text.color": INK}
    style |= {"axes.spines.top": False, "axes.spines.right": False, "axes.edgecolor": RULE, "axes.labelcolor": INK}
    style |= {"xtick.color": FAINT, "ytick.color": FAINT, "legend.frameon": False, "axes.titlelocation": "left"}
    with matplotlib.rc_context(style):
        ax = ax or Picture(inches, layout="constrained", facecolor=PAPER).add_subplot(facecolor=PAPER)
        yield ax
    if path is not None and kind is not None:
        content = rendered(figure_of(ax), kind)
        with replacing(path) as file:
            file.write(content)


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def rendered(figure: Figure, kind: str, dots_per_inch: float = DOTS_PER_INCH) -> bytes:
    """In SVG and PDF, text stays text."""
    content = io.BytesIO()
    dpi = min(dots_per_inch, MOST_DOTS / max(figure.get_size_inches()))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "boxwood", "pdf.fonttype": 42}):
        figure.savefig(content, format=kind, dpi=dpi, metadata=FORMATS[kind])
    return content.getvalue()
