"""Fit a figure to a two-column paper, whose caption replaces its title."""

import textwrap

from matplotlib.figure import Figure
from matplotlib.text import Text

from numlens.figures.layout import legend_below

# In inches. They suit the ACL, ICML and IEEE styles to within a few percent.
COLUMN_WIDTH, TEXT_WIDTH, TEXT_HEIGHT = 3.25, 6.75, 8
WIDEST_FOR_A_COLUMN = 5.6  # on screen
HEIGHT_SHARE, LEAST_HEIGHT_SHARE = 0.7, 0.44  # of the height on screen
LEGEND_LINE = 0.13
LETTER_WIDTH = 0.6  # in ems


def fit_to_page(figure: Figure) -> None:
    """Resize the figure and drop its title, keeping the notes under it."""
    width, height = figure.get_size_inches()
    new_width = COLUMN_WIDTH if width <= WIDEST_FOR_A_COLUMN else TEXT_WIDTH
    height = max(min(HEIGHT_SHARE * height, TEXT_HEIGHT), LEAST_HEIGHT_SHARE * height)
    figure.set_size_inches(new_width, height)

    _, *notes = figure.get_suptitle().splitlines()
    figure.suptitle("\n".join(notes), fontsize="medium").set_visible(bool(notes))
    for text in figure.texts:
        _wrap(text, new_width)
    for ax in figure.axes:
        if place := ax.get_subplotspec():
            rows, columns = place.get_gridspec().get_geometry()
            room = new_width / columns
            for text, inches in (
                (ax.title, 0.85 * room),
                (ax.xaxis.label, 0.7 * room),
                (ax.yaxis.label, 0.8 * height / rows),
            ):
                _wrap(text, inches)
    for legend in list(figure.legends):
        names = [text.get_text() for text in legend.get_texts()]
        legend.remove()
        lines = legend_below(figure, dict(zip(names, legend.legend_handles, strict=True)))
        figure.set_figheight(height + LEGEND_LINE * (lines - 1))


def _wrap(text: Text, inches: float) -> None:
    letters = max(12, int(72 * inches / (LETTER_WIDTH * float(text.get_fontsize()))))
    words = text.get_text()
    lines = (words.replace(" · ", "\n") if len(words) > letters else words).splitlines()
    text.set_text("\n".join(textwrap.fill(line, letters, break_long_words=False) for line in lines))
