"""The README's chart."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from benchmarks.compare.detection import Group, Score
from benchmarks.compare.speed import SCANNERS, Times
from benchmarks.compare.tables import NOT_RUN

_OURS, _OTHERS, _NOTE = "#1f6feb", "#a8b1bb", "#57606a"
_LABELS = {"upstream": "Intutic's executor", "ast.parse": "ast.parse alone"}
_STYLE: Any = {"font.size": 11, "svg.hashsalt": "codescan", "axes.titlelocation": "left"}

Bars = Mapping[str, tuple[float, str]]


def draw(path: Path, group: Group, scores: Mapping[str, Score | None], times: Times, steps_name: str) -> None:
    count, steps = len(group.pairs), len(times["codescan"])
    told = {name: (each.told_apart, str(each.told_apart)) if each else (0, NOT_RUN) for name, each in scores.items()}
    means = {name: sum(each) / steps * 1e6 for name, each in times.items()}
    spent = {name: (means[name], f"{means[name]:,.0f} µs") if name in means else (0, NOT_RUN) for name in SCANNERS}
    with rc_context(_STYLE):
        figure = Figure(figsize=(10, 3.7), layout=ConstrainedLayoutEngine(w_pad=0.15, h_pad=0.12))
        left, right = figure.subplots(1, 2)
        _panel(left, told, "Forbidden code told from its harmless twin", f"Of {count} pairs. More is better.")
        _panel(right, spent, "Time to scan a step", f"Mean of {steps:,} {steps_name} steps. Less is better.")
        note = (
            "The corpus is the project's own, model-labelled, and codescan was developed against it.\n"
            "Intutic's executor and Semgrep have rules for the same commands. Bandit, Ruff and hexora take no policy."
        )
        figure.supxlabel(note, x=0.015, ha="left", fontsize=9.5, color=_NOTE)
        figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)


def _panel(axes: Axes, bars: Bars, title: str, subtitle: str) -> None:
    values, labels = zip(*bars.values(), strict=True)
    colours = [_OURS if name == "codescan" else _OTHERS for name in bars]
    drawn = axes.barh([_LABELS.get(name, name) for name in bars], values, height=0.65, color=colours)
    axes.bar_label(drawn, labels, padding=4)
    axes.set(xlim=(0, max(*values, 1) * 1.22), ylim=(5.5, -0.6), xticks=[])
    axes.set_title(title, fontweight="bold", fontsize=12, pad=20)
    axes.text(0, 1.02, subtitle, transform=axes.transAxes, fontsize=10, color=_NOTE)
    axes.tick_params(left=False)
    axes.spines[:].set_visible(False)
