"""The figures' shared theme."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from numlens.config import Figures
from numlens.vocabulary import MEASURE_COLOURS, Labels, label

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#8C7A00"]
MARKERS = "osD^vPX*h"
GREY = "#777777"
NO_PAIRS = "Too few entities have two of this study's attributes."
# In points, as they will be printed.
PAPER_SIZES = {
    **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], 7),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 6.5),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 2.5),
    **dict.fromkeys(["xtick.major.width", "ytick.major.width", "axes.linewidth"], 0.6),
    "lines.linewidth": 1,
}


def theme(look: Figures) -> dict[str, Any]:
    """Return Matplotlib's rcParams, with the user's overrides."""
    return {
        **sns.axes_style("ticks", {"axes.spines.top": False, "axes.spines.right": False}),
        **sns.plotting_context("paper", font_scale=0.92, rc={"axes.linewidth": 0.8}),
        "axes.formatter.useoffset": False,
        "axes.prop_cycle": f"cycler(color={COLOURS})",
        "figure.titlesize": 10.5,
        "font.family": "DejaVu Sans",  # Matplotlib ships it, so figures are the same everywhere
        "image.cmap": "RdBu_r",
        "legend.columnspacing": 1.2,
        "legend.frameon": False,
        "legend.handlelength": 1.5,
        "legend.handletextpad": 0.5,
        "patch.force_edgecolor": False,
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
        "text.parse_math": False,  # a dollar sign in a name is a dollar sign
        **(PAPER_SIZES if look.paper else {}),
        **look.style,
    }


def labelled(
    tables: Iterable[pd.DataFrame], options: Mapping[str, Any], labels: Labels
) -> tuple[list[pd.DataFrame], dict[str, Any]]:
    """Return a figure's tables and options, with each attribute and model under its label."""
    pairs = [[labels.attributes.get(n, n) for n in pair] for pair in options.get("pairs", ())]
    renamed = [labels.renamed(labels.with_units(table)) for table in tables]
    return renamed, {**options, **({"pairs": pairs} if pairs else {})}


def styles(names: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    """Give each name a colour and a marker, so that colour is never the only cue."""
    unique = list(dict.fromkeys(names))
    colours = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", COLOURS)
    # A name such as "fidelity, all held" is its measure's, and keeps that colour.
    places = [MEASURE_COLOURS.get(str(name).partition(",")[0]) for name in unique]
    chosen = [p for p in places if p is not None] if None not in places else range(len(unique))
    return {
        name: {"color": colours[place % len(colours)], "marker": marker}
        for name, place, marker in zip(unique, chosen, cycle(MARKERS))
    }


def blank(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    FigureCanvasAgg(figure)
    figure.suptitle(title, wrap=True)
    return figure


def message(title: str, text: str) -> Figure:
    """Return a placeholder figure that says why there is nothing to plot."""
    figure = blank(title, 5.5, 1.4 + 0.2 * text.count("\n"))
    figure.text(0.5, 0.4, text, ha="center", va="center", wrap=True)
    figure.set_label(text)
    return figure


def main_setting(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Keep the question setting, or the isolated one in a study that has no other.

    Return its rows, and its name for a title.
    """
    setting = "isolated" if set(table["setting"]) == {"isolated"} else "question"
    return table[table["setting"] == setting], label(setting, "setting")
