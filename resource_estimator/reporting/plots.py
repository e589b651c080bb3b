"""The style shared by all plots. It avoids pyplot, which has global state."""

import io
import math
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.figure
import matplotlib.ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis

from noise_models.errors import InputError
from resource_estimator.io.files import StrPath, write_atomically
from resource_estimator.reporting.fonts import add_fallback_fonts

BLUE, ORANGE, GRAY = "#2a6fbb", "#d9730d", "#8894a3"
# Inches. At this width, labels are legible on a phone and in one column of a paper.
NARROW_WIDTH = 5.2

# Dates are omitted, so that equal plots give equal files.
_METADATA_BY_FORMAT = {"pdf": {"CreationDate": None}, "png": {}, "svg": {"Date": None}}


def create_axes(width: float = 9.5, height: float = 4.0) -> Axes:
    """Creates a figure with one set of axes. `width` and `height` are in inches."""
    axes = matplotlib.figure.Figure(figsize=(width, height), layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def format_log_axis(axis: Axis) -> None:
    """Labels a logarithmic axis with plain numbers, more densely if it spans few decades."""
    low, high = axis.get_view_interval()
    decade_count = math.log10(high / low)
    steps = (1.0, 3.0) if isinstance(axis, XAxis) and decade_count > 1.5 else (1.0, 2.0, 5.0)
    axis.set_major_locator(matplotlib.ticker.LogLocator(subs=steps if decade_count < 3 else (1.0,)))
    axis.set_major_formatter(lambda x, _: f"{x:,.0f}" if 1 <= x < 1e9 else f"{x:g}")
    axis.set_minor_formatter(matplotlib.ticker.NullFormatter())


def escape_label(text: str) -> str:
    """Makes users' text one line, and disables mathtext in it."""
    return "".join(c if c.isprintable() else " " for c in text).replace("$", r"\$")


def render_svg(axes: Axes) -> str:
    return _render_image(axes.figure.figure, "svg")[0].decode()


def validate_plot_path(path: StrPath, overwrite: bool = True) -> str:
    """Returns the image format that the suffix selects."""
    target = Path(path)
    if (format := target.suffix[1:].lower()) not in _METADATA_BY_FORMAT:
        raise InputError(f"`plot` must end in .png, .svg or .pdf, got {str(path)!r}.")
    if target.is_dir() or not target.resolve().parent.is_dir():
        raise InputError(f"`plot` must name a file in an existing directory, got {str(path)!r}.")
    if target.exists() and not overwrite:
        raise InputError(f"{str(path)!r} exists. Choose another name, or add `overwrite`.")
    return format


def save_figure(figure: matplotlib.figure.Figure, path: StrPath) -> list[str]:
    """Writes a PDF, PNG or SVG file atomically. Returns one note if it lacks some characters."""
    format = validate_plot_path(path)
    image, is_complete = _render_image(figure, format)
    write_atomically(path, image)
    note = (
        f"No installed font has all characters of the names, so {str(path)!r} shows placeholders "
        "for some. Install a font such as Noto Sans CJK, or plot to an .svg file."
    )
    return [] if is_complete else [note]


def _render_image(figure: matplotlib.figure.Figure, format: str) -> tuple[bytes, bool]:
    """Also returns whether the image shows every character."""
    image, has_all_glyphs = io.BytesIO(), add_fallback_fonts(figure)
    # Fixed ids make an SVG deterministic. Publishers reject the default Type 3 fonts in a PDF.
    style: Any = {"svg.hashsalt": "plot", "pdf.fonttype": 42}
    if not has_all_glyphs:  # The viewer of an SVG has its own fonts.
        style["svg.fonttype"] = "none"
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(image, format=format, dpi=200, metadata=_METADATA_BY_FORMAT[format])
    return image.getvalue(), has_all_glyphs or format == "svg"
