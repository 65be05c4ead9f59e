"""Crawl each class by descending sitelink count until the splits are full."""

import logging
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from numlens.data.facts import Source
from numlens.data.settings import CrawlPlan, Wanted
from numlens.data.splits import DROP_COLUMNS
from numlens.data.tables.identities import COLUMNS
from numlens.data.wikidata.entities import Harvest
from numlens.data.wikidata.service import Service
from numlens.errors import InputError
from numlens.units import parse_unit

logger = logging.getLogger(__name__)

# (highest count, counts per request). Few items have hundreds of sitelinks, and many have dozens.
BANDS = [(1000, 350), (300, 50), (100, 5)]

# Given what has been crawled, names the attributes whose splits are full.
Filled = Callable[[Source], set[str]]


def crawl(service: Service, plan: CrawlPlan, filled: Filled) -> Source:
    """Return the best-known entities that fill the splits, or all above the sitelink floor."""
    harvests, bands = {}, {}
    for name, wanted in plan.classes.items():
        _check_units(wanted.attributes)
        globe = wanted.members.coordinates
        harvests[name] = Harvest(
            service, wanted.attributes, plan.language, globe, members=wanted.members
        )
        bands[name] = list(_bands(plan.min_sitelinks))

    full: set[str] = set()
    floors = dict.fromkeys(harvests, 0)
    while short := [n for n, h in harvests.items() if bands[n] and not full >= set(h.attributes)]:
        before = sum(len(harvest.facts) for harvest in harvests.values())
        for name in short:
            counts = bands[name].pop(0)
            harvests[name].add(service.candidates(counts, plan.classes[name].members))
            logger.info(
                "%s: %d items down to %d sitelinks", name, len(harvests[name].links), counts[-1]
            )
        if sum(len(harvest.facts) for harvest in harvests.values()) > before:
            full = filled(_source(harvests, floors))

    for name, harvest in harvests.items():
        if not harvest.facts:
            raise InputError(
                f"The crawl found {len(harvest.links)} items of the class `{name}` with at least "
                f"{plan.min_sitelinks} sitelinks, and no usable value. Check its ids and units, "
                "and the endpoint with `numlens check-endpoint`."
            )
        if full >= set(harvest.attributes):
            floors[name] = _highest_floor(name, harvests, floors, lambda s: filled(s) >= full)
        else:
            logger.warning(
                "%s: reached the floor of %d sitelinks before the splits were full. "
                "Going on with the %d entities found.",
                *(name, plan.min_sitelinks, len({fact[0] for fact in harvest.facts})),
            )
    return _source(harvests, floors)


def _bands(floor: int) -> Iterator[list[int]]:
    top = BANDS[0][0]
    while top >= floor:
        width = next(width for highest, width in reversed(BANDS) if top <= highest)
        yield list(range(top, max(top - width, floor - 1), -1))
        top -= width


def _highest_floor(
    name: str,
    harvests: Mapping[str, Harvest],
    floors: dict[str, int],
    enough: Callable[[Source], bool],
) -> int:
    """Find the highest sitelink floor that fills the splits, to keep the best known."""
    counts = sorted({harvests[name].links[fact[0]] for fact in harvests[name].facts}, reverse=True)
    place = bisect_left(counts, True, key=lambda n: enough(_source(harvests, floors | {name: n})))
    return counts[place]


def _source(harvests: Mapping[str, Harvest], floors: Mapping[str, int]) -> Source:
    parts, dropped = [], []
    for name, harvest in harvests.items():
        dropped += [row for row in harvest.dropped if harvest.links[row[0]] >= floors[name]]
        facts = pd.DataFrame(harvest.facts, columns=COLUMNS)
        facts["sitelinks"] = facts["entity_id"].map(harvest.links)
        held = facts.groupby("entity_id")["attribute"].transform("size")
        facts["testable"] = held == len(harvest.attributes)
        if len(facts):
            parts.append(facts[facts["sitelinks"] >= floors[name]])
    facts = pd.concat(parts).sort_values(
        ["sitelinks", "entity_id"], ascending=[False, True], kind="stable"
    )
    return Source(facts.reset_index(drop=True), dropped=pd.DataFrame(dropped, columns=DROP_COLUMNS))


def _check_units(attributes: Mapping[str, Wanted]) -> None:
    for name, wanted in attributes.items():
        converted = wanted.kind == "quantity" and not wanted.wikidata_unit
        if converted and wanted.unit not in (None, "count") and parse_unit(wanted.unit) is None:
            raise InputError(
                f"{name}: nothing converts to the unit {wanted.unit!r}. Correct it, or set "
                "`wikidata_unit` to the item of the unit in which the values are entered."
            )
