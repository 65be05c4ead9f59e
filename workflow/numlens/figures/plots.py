"""Line plots and point plots. Tables bring their own intervals, so seaborn estimates nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from numlens.figures.layout import finish, wrapped, zero_line
from numlens.figures.theme import GREY, message, styles
from numlens.vocabulary import label

Looks = Mapping[Any, Mapping[str, Any]]  # from `styles`


def lines(
    ax: Axes, table: pd.DataFrame, *, x: str, y: str, hue: str, looks: Looks, **look: Any
) -> None:
    """Draw a curve for each `hue`, with a band if the table has `low` and `high`."""
    zero_line(ax)
    table = table.sort_values(x, kind="stable", ignore_index=True)
    names = [name for name in looks if table.loc[table[hue] == name, y].notna().any()]
    if not names:
        ax.text(0.5, 0.6, "undefined", color=GREY, ha="center", transform=ax.transAxes)
        return
    sns.lineplot(
        table[table[hue].isin(names)],
        x=x,
        y=y,
        hue=hue,
        style=hue,
        hue_order=names,
        style_order=names,
        palette={name: looks[name]["color"] for name in names},
        markers={name: looks[name]["marker"] for name in names},
        dashes=False,
        # A curve breaks where it is undefined, which seaborn would draw across.
        units=table[y].isna().groupby(table[hue]).cumsum(),
        estimator=None,
        ax=ax,
        **{"markersize": 4, "markeredgewidth": 0, "markevery": max(1, table[x].nunique() // 10)}
        | look,
    )
    for name, curve in table.groupby(hue) if "low" in table else ():
        ax.fill_between(
            curve[x], curve["low"], curve["high"], color=looks[name]["color"], alpha=0.15, lw=0
        )


def mean_sd_by_layer(table: pd.DataFrame, title: str, *, y: str) -> Figure:
    """Draw a panel per model, with a curve and a band of one SD for each `name`."""
    if table["mean"].isna().all():
        return message(title, "Undefined: too few answers hold a number.")
    table = table.assign(low=table["mean"] - table["sd"], high=table["mean"] + table["sd"])
    figure, panels = wrapped(table, title, by="model")
    for ax, part in panels:
        lines(ax, part, x="layer", y="mean", hue="name", looks=styles(table["name"]))
    return finish(figure, x="layer", y=y, whole_x=True)


def dot_panels(
    table: pd.DataFrame,
    title: str,
    *,
    y: str,
    x: str,
    hue: str,
    axis: str,
    by: str = "model",
    marks: Sequence[float] = (0,),
) -> Figure:
    """Draw a row of points for each `y`, with bars from the `low` to the `high` column."""
    if table[x].isna().all():
        return message(title, "Too few entities or answers give a value.")
    named = {key: [label(name, key) for name in table[key]] for key in (y, hue)}
    table = table.assign(**named).reset_index(drop=True)
    looks, rows = styles(table[hue]), list(table[y].unique())
    margin = 0.06 * max(map(len, rows)) / min(4, table[by].nunique())
    size = 2.8 + margin, len(rows) * (0.14 + 0.07 * len(looks)) + 0.7
    figure, panels = wrapped(table, title, by=by, size=size)
    layout: dict[str, Any] = {
        "y": y,
        "order": rows,
        "hue": hue,
        "hue_order": list(looks),
        "orient": "y",
    }
    layout |= {"dodge": 0.7 * (1 - 1 / len(looks)), "linestyle": "none"}
    layout["palette"] = [look["color"] for look in looks.values()]
    for ax, part in panels:
        ends = part.melt([y, hue], ["low", "high"], value_name="end")
        bars = {"errorbar": ("pi", 100), "markers": "", "err_kws": {"linewidth": 1}}
        sns.pointplot(ends, x="end", **layout, **bars, legend=False, ax=ax)
        markers = [look["marker"] for look in looks.values()]
        sns.pointplot(part, x=x, **layout, markers=markers, markersize=3.5, errorbar=None, ax=ax)
        for mark in marks:
            ax.axvline(mark, color=GREY, linewidth=0.6, zorder=0)
        for row in range(1, len(rows), 2):
            ax.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", linewidth=0, zorder=-1)
        ax.set_ylim(len(rows) - 0.5, -0.5)
    for ax, _ in panels[1:]:
        ax.sharex(figure.axes[0])
    figure.axes[0].autoscale(axis="x")
    figure.axes[0].locator_params(axis="x", nbins=5)
    return finish(figure, x=axis, y="")
