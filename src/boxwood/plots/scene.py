"""Shapes and measured text, laid out before anything is drawn. Lengths are in points, and y grows downward."""

import functools
import itertools
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch, PathPatch, Wedge
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from boxwood.plots.canvas import font_families
from boxwood.plots.palette import INK, Part
from boxwood.runtime.arrays import Floats

LINE_HEIGHT = 1.25
SLACK = 1.04  # a screen's hinting widens text a little


class Font(NamedTuple):
    size: float
    colour: str = INK
    is_bold: bool = False

    def properties(self, scale: float = 1.0) -> FontProperties:
        return FontProperties(
            family=font_families(), weight="bold" if self.is_bold else "normal", size=self.size * scale
        )


class Text(NamedTuple):
    text: str
    font: Font
    width: float
    align: float  # where its slack goes


class Box(NamedTuple):
    width: float
    height: float
    fill: str
    edge: str = "none"
    thickness: float = 0.8
    is_dashed: bool = False


class Bars(NamedTuple):
    boxes: list[tuple[float, float, float, float]]  # x, y, width, height
    colours: list[str]


class Pie(NamedTuple):
    radius: float
    parts: list[Part]


class Line(NamedTuple):
    """Through two points, or a Bézier curve of four and then straight on."""

    points: Any
    colour: str
    thickness: float
    is_dashed: bool = False


class Dots(NamedTuple):
    points: Floats
    colours: list[str]


@functools.lru_cache(4096)
def _width(text: str, size: float, is_bold: bool) -> float:
    return SLACK * text_to_path.get_text_width_height_descent(text, Font(size, INK, is_bold).properties(), False)[0]


def width_of(text: str, font: Font) -> float:
    return _width(text, font.size, font.is_bold)


def wrapped(text: str, font: Font, width: float, most_lines: int) -> list[str]:
    """A word is broken only if it is far too long, and what exceeds the lines ends in an ellipsis."""
    longest = int(3 * width / font.size)
    lines = [""]
    unbroken = re.split(r"(?<![≤>+−]) ", text)  # a sign stays with its number
    for word in (whole[at : at + longest] for whole in unbroken for at in range(0, len(whole), longest)):
        if lines[-1] and width_of(f"{lines[-1]} {word}", font) > width:
            if len(lines) == most_lines:
                return [*lines[:-1], f"{lines[-1]} …"]
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".lstrip()
    return lines


@dataclass
class Scene:
    width: float = 0.0
    height: float = 0.0
    items: list[tuple[float, float, Any]] = field(default_factory=list)  # each at its top left corner

    def add(self, item: Any, x: float = 0.0, y: float = 0.0) -> "Scene":
        if isinstance(item, Scene):
            self.items += [(x + own_x, y + own_y, part) for own_x, own_y, part in item.items]
        else:
            self.items.append((x, y, item))
        return self


def words(text: str, font: Font, width: float = np.inf, most_lines: int = 4, align: float = 0.5) -> Scene:
    lines = [text] if width_of(text, font) <= width else wrapped(text, font, width, most_lines)
    texts = [Text(line, font, width_of(line, font), align) for line in lines if line]
    return column([Scene(line.width, font.size * LINE_HEIGHT).add(line) for line in texts], 0, align)


def column(parts: list[Scene], gap: float, align: float = 0.5) -> Scene:
    """`align` is 0 for the left, and 0.5 for the middle."""
    parts = [part for part in parts if part.items]
    scene = Scene(max((part.width for part in parts), default=0.0), -gap if parts else 0.0)
    for part in parts:
        scene.add(part, align * (scene.width - part.width), scene.height + gap)
        scene.height += gap + part.height
    return scene


def row(parts: list[Scene], gap: float) -> Scene:
    parts = [part for part in parts if part.items]
    scene = Scene(-gap, max((part.height for part in parts), default=0.0))
    for part in parts:
        scene.add(part, scene.width + gap, (scene.height - part.height) / 2)
        scene.width += gap + part.width
    return scene


def framed(inside: Scene, across: float, down: float, *look: Any) -> Scene:
    width = inside.width + 2 * across
    height = inside.height + 2 * down
    return Scene(width, height).add(Box(width, height, *look)).add(inside, across, down)


def paint(scene: Scene, ax: Axes) -> None:
    """As large as fits, in the middle."""
    box = ax.get_window_extent()
    room = np.array([box.width, box.height]) * 72 / ax.figure.dpi
    scale = float(min(room / (scene.width, scene.height)))
    spare = (room / scale - (scene.width, scene.height)) / 2
    ax.set(xlim=(-spare[0], scene.width + spare[0]), ylim=(scene.height + spare[1], -spare[1]), autoscale_on=False)
    ax.set_axis_off()
    for order, (x, y, item) in enumerate(scene.items):
        match item:
            case Text(text, font, width, align):
                look: Any = {"ha": "center" if align else "left", "color": font.colour, "font": font.properties(scale)}
                ax.text(x + align * width, y + 0.95 * font.size, text, zorder=order, **look)
            case Pie(radius, parts):
                turns = np.cumsum([0, *(share for share, _ in parts)]) * 360 - 90
                for (_, colour), (start, end) in zip(parts, itertools.pairwise(turns), strict=True):
                    ax.add_artist(Wedge((x + radius, y + radius), radius, start, end, fc=colour, lw=0, zorder=order))
            case Box(width, height, fill, edge, thickness, is_dashed):
                look = {"fc": fill, "ec": edge, "lw": thickness * scale, "ls": "--" if is_dashed else "-"}
                ax.add_artist(
                    FancyBboxPatch((x, y), width, height, "round,pad=0,rounding_size=5", zorder=order, **look)
                )
            case Bars(boxes, colours):
                corners = [
                    np.array([(0, 0), (w, 0), (w, h), (0, h)]) + np.array([x + u, y + v]) for u, v, w, h in boxes
                ]
                ax.add_collection(
                    PolyCollection(corners, facecolors=colours, linewidths=0, zorder=order), autolim=False
                )
            case Line(points, colour, thickness, is_dashed):
                codes = [Path.MOVETO, *[Path.CURVE4] * 3 * (len(points) > 2), Path.LINETO]
                look = {"ec": colour, "lw": thickness * scale, "ls": (0, (3, 1.5)) if is_dashed else "-"}
                ax.add_artist(PathPatch(Path(np.add(points, (x, y)), codes), fill=False, zorder=order, **look))
            case Dots(points, colours):
                ax.scatter(
                    points[:, 0] + x, points[:, 1] + y, (2 * scale) ** 2, colours, lw=0, alpha=0.55, zorder=order
                )
