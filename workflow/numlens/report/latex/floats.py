"""Typeset cells of plain text as floats that fit a page of one or two columns."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from numlens.report.latex.text import GLYPH, GLYPH_DEFINITION, ems, escaped

# In points: the narrowest column of the common conference styles, the text, and a column's gap.
COLUMN_WIDTH, FONT_SIZE, GAP = 219, 8, 7
# A table that is wider than the text of a one-column article gets a narrower gap.
TEXT_WIDTH, NARROW_GAP = 345, 3
INTERVAL_SIZE = 7
MOST_LINES = 40  # in one float. A longtable cannot stand in two columns, so a long one is split
# With graphicx, a table that its names make too wide shrinks to the line.
FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


@dataclass(frozen=True)
class Column:
    header: str
    cells: Sequence[str]
    is_text: bool = False
    intervals: Sequence[str] | None = None
    line_length: int = 30  # in characters, beyond which text is wrapped

    def lines(self, row: int) -> list[str]:
        return textwrap.wrap(self.cells[row], self.line_length) or [""]

    @property
    def body_width(self) -> float:
        widest = max(ems(line) for row in range(len(self.cells)) for line in self.lines(row))
        interval = 2 + INTERVAL_SIZE * 1.07 * max(map(ems, self.intervals)) if self.intervals else 0
        return FONT_SIZE * widest + interval

    @property
    def header_lines(self) -> list[str]:
        room = max(9, round(self.body_width / (0.5 * FONT_SIZE)))
        return textwrap.wrap(self.header, room, break_long_words=False) or [""]

    @property
    def width(self) -> float:
        return max(self.body_width, FONT_SIZE * max(map(ems, self.header_lines)))


def floats(name: str, caption: str, columns: Sequence[Column], groups: Sequence[str]) -> str:
    """Return the table's floats. `groups` holds the heading that each row stands under, if any."""
    headings = [FONT_SIZE * ems(heading) for heading in groups]
    width = max(sum(column.width + GAP for column in columns) - GAP, *headings)
    environment = "table" if width <= COLUMN_WIDTH else "table*"
    gap = GAP if width <= TEXT_WIDTH else NARROW_GAP
    parts = []
    for place, rows in enumerate(_pages(columns, groups), start=1):
        body = _tabular(columns, groups, rows)
        if place == 1:
            top = [rf"\caption{{{escaped(caption)}}}", rf"\label{{tab:{name}}}"]
        else:
            top = [
                rf"\caption{{Table~\ref{{tab:{name}}}, continued.}}",
                rf"\label{{tab:{name}-{place}}}",
            ]
        lines = [
            rf"\begin{{{environment}}}[tp]",
            r"\centering",
            *top,
            r"\smallskip\footnotesize",
            rf"\setlength{{\tabcolsep}}{{{gap / 2}pt}}",
            r"\providecommand{\resizebox}[3]{#3}",
            *([GLYPH_DEFINITION] if GLYPH in body else []),
            FIT,
            body + "}",
            rf"\end{{{environment}}}",
        ]
        parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


def _pages(columns: Sequence[Column], groups: Sequence[str]) -> Iterator[list[int]]:
    """Yield the rows of each float. A group is split only if it is too long for one."""
    heights = [max(len(column.lines(row)) for column in columns) for row in range(len(groups))]
    page: list[int] = []
    used = 0
    for heading, members in groupby(range(len(groups)), groups.__getitem__):
        rows, above = list(members), 1 + len(_heading_lines(heading))
        if page and used + above + sum(heights[row] for row in rows) > MOST_LINES:
            yield page
            page, used = [], 0
        used += above
        for row in rows:
            if page and used + heights[row] > MOST_LINES:
                yield page
                page, used = [], above
            page.append(row)
            used += heights[row]
    yield page


def _tabular(columns: Sequence[Column], groups: Sequence[str], rows: list[int]) -> str:
    layout = "".join("l" if c.is_text else r"r@{\,}l" if c.intervals else "r" for c in columns)
    count = sum(2 if column.intervals else 1 for column in columns)
    lines = [rf"\begin{{tabular}}{{@{{}}{layout}@{{}}}}", r"\toprule"]
    lines.append(" & ".join(map(_header, columns)) + r" \\")
    for heading, members in groupby(rows, groups.__getitem__):
        lines.append(r"\midrule")
        if heading:
            text = _stacked(_heading_lines(heading), "t", "l")
            lines.append(rf"\multicolumn{{{count}}}{{@{{}}l@{{}}}}{{\itshape {text}}} \\")
        lines += [" & ".join(_cell(column, row) for column in columns) + r" \\" for row in members]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _heading_lines(heading: str) -> list[str]:
    return textwrap.wrap(heading, 60)


def _header(column: Column) -> str:
    if column.intervals:
        return rf"\multicolumn{{2}}{{c}}{{{_stacked(column.header_lines, 'b', 'c')}}}"
    return _stacked(column.header_lines, "b", "l" if column.is_text else "r")


def _cell(column: Column, row: int) -> str:
    text = _stacked(column.lines(row), "t", "l" if column.is_text else "r", indent=r"\enspace ")
    if column.intervals:
        interval = escaped(column.intervals[row]).removeprefix("{}")
        return f"{text} & " + (rf"{{\scriptsize {interval}}}" if interval else "")
    return text


def _stacked(lines: list[str], anchor: str, side: str, indent: str = "") -> str:
    text = rf" \\ {indent}".join(map(escaped, lines))
    if len(lines) == 1:
        return text
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
