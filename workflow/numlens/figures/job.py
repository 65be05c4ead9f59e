"""Draw one figure from its tables."""

import importlib
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from numlens.config import Figures
from numlens.figures.paper import fit_to_page
from numlens.figures.theme import labelled, theme
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame
from numlens.vocabulary import Labels


def draw(
    input: Inputs,
    output: Outputs,
    *,
    module: str,
    options: dict[str, Any],
    look: Figures,
    labels: Labels,
) -> None:
    with matplotlib.rc_context(theme(look)):
        figure = drawn(module, map(read_frame, input["tables"]), options, labels, paper=look.paper)
        # The report gives the reason in words, in place of a picture that holds nothing else.
        reason = {} if figure.axes else {"Comment": figure.get_label()}
        figure.savefig(output["png"], dpi=220 if look.paper else 150, metadata=reason)
        figure.set_layout_engine("none")  # laying out takes as long as drawing, so it is done once
        figure.savefig(output["pdf"], dpi=300, metadata={"CreationDate": None})


def drawn(
    module: str,
    tables: Iterable[pd.DataFrame],
    options: Mapping[str, Any],
    labels: Labels,
    *,
    paper: bool,
) -> Figure:
    """Call the module's `draw`, under the theme that is in force."""
    tables, options = labelled(tables, options, labels)
    figure = importlib.import_module(module).draw(*tables, **options)
    if paper:
        fit_to_page(figure)
    return figure
