"""Names and values for a list of items."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from numlens.config import AXES, Members
from numlens.data.settings import Wanted
from numlens.data.wikidata import queries, statements
from numlens.data.wikidata.service import Query, Row, Service

QUERIES = {"date": queries.dates, "quantity": queries.quantities}
QUERIES |= dict.fromkeys(AXES, queries.coordinates)


@dataclass
class Harvest:
    """Crawl results for one class. `links` holds every item looked up."""

    service: Service
    attributes: Mapping[str, Wanted]
    language: str
    globe_property: str | None = None
    links: dict[str, int] = field(default_factory=dict)
    facts: list[tuple[str, str, str, float]] = field(default_factory=list)
    dropped: list[tuple[str, str, str, str]] = field(default_factory=list)
    members: Members = field(default_factory=Members)
    ancestors: dict[str, set[str]] = field(default_factory=dict)  # of each class, and itself

    def add(self, candidates: Mapping[str, int]) -> None:
        """Look up the candidates that are new, given with their sitelink counts."""
        names = self._names(candidates)
        located = {a.wikidata for a in self.attributes.values() if a.kind in AXES}
        items = sorted(names)
        for property in sorted(located | set(filter(None, [self.globe_property]))):
            rows = self.service.about(items, partial(queries.coordinates, property=property))
            for item in items:
                if item in names and statements.off_earth(rows[item]):
                    self._drop(item, names.pop(item), "not on Earth")

        for item in self._excluded(sorted(names)):
            self._drop(item, names.pop(item), "of an excluded class")

        for attribute, wanted in self.attributes.items():
            for item, claimed in self._statements(items, wanted).items():
                if claimed and item in names:
                    try:
                        value = _value(claimed, wanted, today=min(self.service.dates))
                        self.facts.append((item, names[item], attribute, value))
                    except statements.Unusable as reason:
                        self.dropped.append((item, names[item], attribute, str(reason)))

    def _excluded(self, items: list[str]) -> Iterator[str]:
        """Yield items of excluded classes. A path in the main query would time out."""
        if not self.members.exclude:
            return
        kinds = self._classes(items, queries.classes)
        new = sorted(set().union(*kinds.values()) - set(self.ancestors))
        self.ancestors |= {k: {k, *up} for k, up in self._classes(new, queries.ancestors).items()}
        for item, direct in kinds.items():
            above = set().union(*(self.ancestors[kind] for kind in direct))
            # The class hierarchy has odd links, so direct classes take precedence.
            ruled_out = above.isdisjoint(self.members.unless) or direct <= set(self.members.exclude)
            if ruled_out and not above.isdisjoint(self.members.exclude):
                yield item

    def _classes(self, items: list[str], query: Query) -> dict[str, set[str]]:
        return {
            item: {row["class"] for row in rows if re.fullmatch(queries.ITEM, row["class"])}
            for item, rows in self.service.about(items, query).items()
        }

    def _statements(self, items: list[str], wanted: Wanted) -> dict[str, list[Row]]:
        by_item = self.service.about(items, partial(QUERIES[wanted.kind], property=wanted.wikidata))
        if wanted.kind == "quantity":
            query = partial(queries.subgroups, property=wanted.wikidata)
            for item, rows in self.service.about(items, query).items():
                some = {row["st"] for row in rows}
                by_item[item] = [r | {"part": ""} if r["st"] in some else r for r in by_item[item]]
        return by_item

    def _names(self, candidates: Mapping[str, int]) -> dict[str, str]:
        """Look up the new items' labels, following redirects."""
        names = {}
        while new := {item: links for item, links in candidates.items() if item not in self.links}:
            self.links |= new
            targets = {}
            query = partial(queries.names, language=self.language)
            for item, rows in self.service.about(sorted(new), query).items():
                merged, label = (
                    _first(rows, "mergedInto"),
                    _first(rows, "label") or _first(rows, "mul"),
                )
                if merged:
                    targets[merged] = new[item]
                    self._drop(item, label, "redirect, followed")
                elif label:
                    names[item] = label
                else:
                    self._drop(item, "", f"no label in {self.language} or mul")
            candidates = targets
        return names

    def _drop(self, item: str, name: str, reason: str) -> None:
        self.dropped += [(item, name, attribute, reason) for attribute in self.attributes]


def _first(rows: Sequence[Row], variable: str) -> str:
    return min((row[variable] for row in rows if variable in row), default="")


def _value(rows: Sequence[Row], wanted: Wanted, *, today: str) -> float:
    if wanted.kind == "date":
        return statements.year(rows)
    if wanted.kind in AXES:
        return statements.coordinate(rows, wanted.kind)
    return statements.quantity(
        rows, unit=wanted.unit, wikidata_unit=wanted.wikidata_unit, today=today
    )
