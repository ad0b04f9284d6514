"""The picture of a sweep: its first two ranked figures. Importing it needs the `plot` extra."""

import io
import warnings
from collections.abc import Sequence

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from neura.explore.design import Design
from neura.explore.figures import FIGURES
from neura.explore.tables import front_table

_FRONT, _OTHERS = "#c2410c", "#8b9bb0"
_MOST_LISTED = 24


def pareto_png(designs: Sequence[Design], front: Sequence[Design]) -> bytes:
    """`front` must not be empty. The user's own matplotlib settings play no part."""
    data = io.BytesIO()
    with style.context(["default", {"text.parse_math": False}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((6.4, 4.8), dpi=110)
        _draw(figure.add_subplot(), designs, front)
        figure.savefig(data, format="png", bbox_inches="tight", metadata={"Software": None})
    return data.getvalue()


def _draw(axes: Axes, designs: Sequence[Design], front: Sequence[Design]) -> None:
    scores = [design.score[:2] for design in designs if design.score]
    best = [design.score[:2] for design in front if design.score]
    ranked, names = [FIGURES[name] for name in front[0].goal.ranked], list(front[0].outcomes)
    if others := sorted(set(scores) - set(best)):
        axes.plot(*zip(*others), "o", markersize=4, color=_OTHERS, label="other designs")
    # With further figures, the front is no staircase in these two.
    marks = "D" if ranked[2:] else "D-"
    axes.plot(*zip(*best), marks, drawstyle="steps-post", color=_FRONT, label="Pareto front")
    _scale(axes, scores)
    for axis, figure in zip((axes.xaxis, axes.yaxis), ranked):
        axis.set_label_text(
            figure.label + (", geometric mean" if figure.needs_runs and names[1:] else "")
        )
    subject = names[0][-50:] if len(names) == 1 else f"{len(names)} programs"
    failed = len(designs) - len(scores)
    title = f"{len(designs):,} designs, {subject}"
    if failed:
        title += f" ({failed:,} not shown)"
    axes.set_title(title.encode(errors="backslashreplace").decode())
    axes.grid(alpha=0.25)
    axes.legend(loc="upper right")
    listed = front[:: -(-len(front) // _MOST_LISTED)]
    _number(axes, listed)
    text = front_table(designs, listed)
    if len(listed) < len(front):
        text += f"\n\n{len(listed)} of the {len(front)} on the front"
    axes.text(1.03, 1, text, transform=axes.transAxes, va="top", family="monospace", size=8)


def _scale(axes: Axes, scores: Sequence[tuple[float, ...]]) -> None:
    """An axis that spans a factor of five is logarithmic."""
    for axis, rescale, values in zip(
        (axes.xaxis, axes.yaxis), (axes.set_xscale, axes.set_yscale), zip(*scores)
    ):
        if 0 < 5 * min(values) <= max(values):
            rescale("log")
            narrow = max(values) < 300 * min(values)
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,)))
            axis.set_minor_formatter(NullFormatter())
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.margins(0.08)
    axes.autoscale_view()


def _number(axes: Axes, designs: Sequence[Design]) -> None:
    """Below and left of the front there are no points. A number that would hit the last is left."""
    last = complex(-100, -100)
    for design in designs:
        assert design.score
        x, y = design.score[:2]
        if abs((at := complex(*axes.transData.transform((x, y)))) - last) > 20:
            last = at
            axes.annotate(
                str(design.point.number),
                (x, y),
                (-4, -4),
                textcoords="offset points",
                ha="right",
                va="top",
                color=_FRONT,
                size=8,
            )
