"""Each claim's verdict in each study of a sweep."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from numlens.figures.theme import blank, message

TITLE = "Do the verdicts survive?"
LOOKS = {"holds": ("✓", "#a9d3ee"), "undetermined": ("?", "#e6e6e6"), "fails": ("✗", "#f6bd94")}


def draw(table: pd.DataFrame) -> Figure:
    if table.empty:
        return message(TITLE, "This study tests no claim.")
    variants, models = list(table["variant"].unique()), table.groupby("model", sort=False)
    heights = models["claim"].nunique()
    figure = blank(
        TITLE, 4.4 + 0.75 * len(variants), 0.29 * heights.sum() + 0.9 * len(models) + 0.6
    )
    axes = figure.subplots(len(models), squeeze=False, height_ratios=heights)[:, 0]
    for ax, (model, verdicts) in zip(axes, models, strict=True):
        claims = list(verdicts["claim"].unique())
        for cell in verdicts.itertuples():
            x, y, (mark, colour) = (
                variants.index(cell.variant),
                claims.index(cell.claim),
                LOOKS[cell.verdict],
            )
            ax.add_patch(Rectangle((x - 0.48, y - 0.46), 0.96, 0.92, color=colour, lw=0))
            value = "" if pd.isna(cell.measured) else f" {cell.measured:z.2f}".replace("-", "−")
            ax.text(x, y, mark + value, ha="center", va="center", fontsize="small")
        ax.set_xticks(
            range(len(variants)), variants, rotation=25, ha="right", rotation_mode="anchor"
        )
        ax.set_yticks(range(len(claims)), [textwrap.fill(c, 62) for c in claims], fontsize="small")
        for tick, fragile in zip(
            ax.get_yticklabels(),
            verdicts.groupby("claim", sort=False)["fragile"].any(),
            strict=True,
        ):
            tick.set_fontweight("bold" if fragile else "normal")
        ax.set(xlim=(-0.5, len(variants) - 0.5), ylim=(len(claims) - 0.5, -0.5), title=model)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
    keys = [Patch(color=colour, label=f"{mark} {name}") for name, (mark, colour) in LOOKS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=3)
    return figure
