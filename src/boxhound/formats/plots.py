"""Plots of accuracy."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from boxhound.boxes import Floats
from boxhound.files import replacing


def plot_learning(curves: Mapping[str, Floats], path: Path) -> None:
    """For each strategy, (runs, points, 4): images labelled, minutes of labelling, AP at IoU 0.5, and COCO AP."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 4.2), layout="constrained")
    panels = [(0, 2), (0, 3), (1, 2)]
    titles = ["Images labelled", "Minutes of labelling, as modelled", "Mean AP at IoU 0.5", "COCO AP"]
    for axes, (x, y) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        for strategy, runs in curves.items():
            along, values = runs[:, :, x].mean(axis=0), runs[:, :, y]
            (line,) = axes.plot(along, values.mean(axis=0), marker="o", markersize=4, label=strategy)
            axes.fill_between(along, values.min(axis=0), values.max(axis=0), color=line.get_color(), alpha=0.15, lw=0)
        axes.set(xlabel=titles[x], ylabel=titles[y])
        axes.grid(alpha=0.3)
    figure.axes[0].legend(loc="lower right")
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=100)


def plot_precision(curves: Mapping[str, tuple[Floats, Floats]], precisions: Mapping[str, float], path: Path) -> None:
    """Each class's (recall, precision) curve, beside a bar for its AP."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, max(4.5, 0.24 * len(curves))), layout="constrained")
    left, right = figure.subplots(1, 2)
    names = sorted(curves, key=precisions.__getitem__)
    palette = colormaps["tab10" if len(names) <= 10 else "tab20"]
    inks = [palette(index % palette.N) for index in range(len(names))]
    for name, ink in zip(names, inks, strict=True):
        recall, precision = curves[name]
        left.step(np.r_[0, recall], np.r_[precision.max(initial=0), precision], color=ink)
    left.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02), title="Precision and recall, IoU 0.5")
    left.grid(alpha=0.3)
    bars = right.barh(range(len(names)), [precisions[name] for name in names], 0.7, color=inks)
    right.set_yticks(range(len(names)), names, parse_math=False)
    right.bar_label(bars, fmt="%.1f", padding=3)
    right.set(xlim=(0, 108), ylim=(-0.7, max(len(names), 4) - 0.3), xlabel="AP", title="AP by class, VOC 2007 rule")
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=120)
