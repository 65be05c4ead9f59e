"""Query builders in plain SPARQL 1.1, with no extensions.

Only checked ids, language codes and integers enter a query, so no text can alter its structure.
"""

import re
from collections.abc import Sequence

from numlens.config import Members
from numlens.errors import InputError

ENTITY = "http://www.wikidata.org/entity/"
PREFIXES = f"""\
PREFIX wd: <{ENTITY}>
PREFIX wdt: <http://www.wikidata.org/prop/direct/>
PREFIX p: <http://www.wikidata.org/prop/>
PREFIX psv: <http://www.wikidata.org/prop/statement/value/>
PREFIX psn: <http://www.wikidata.org/prop/statement/value-normalized/>
PREFIX pq: <http://www.wikidata.org/prop/qualifier/>
PREFIX wikibase: <http://wikiba.se/ontology#>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
PREFIX owl: <http://www.w3.org/2002/07/owl#>
"""
# Qualifiers for sex, ethnic group, religion, citizenship, least and greatest age, and group.
SUBGROUPS = ("P21", "P172", "P140", "P27", "P2899", "P4135", "P6001")
ITEM, PROPERTY, LANGUAGE = "Q[1-9][0-9]*", "P[1-9][0-9]*", "[a-z]{2,3}(-[a-zA-Z0-9]+)*"


def candidates(counts: Sequence[int], members: Members | None) -> str:
    """Select items by exact sitelink counts. A range filter or a sort would scan the class."""
    listed = " ".join(str(int(count)) for count in counts)
    pattern = f"VALUES ?links {{ {listed} }} ?item wikibase:sitelinks ?links ."
    return _select("DISTINCT ?item ?links", pattern + (_membership(members) if members else ""))


def belonging(items: Sequence[str], members: Members) -> str:
    return _select("DISTINCT ?item", _items(items) + _membership(members))


def sitelinks(items: Sequence[str]) -> str:
    return _select("?item ?links", f"{_items(items)} ?item wikibase:sitelinks ?links .")


def names(items: Sequence[str], language: str) -> str:
    """Labels and redirects. QLever uses its index of languages only for a bare `LANG`."""
    language = _checked(language, LANGUAGE).lower()
    return _select(
        "?item ?label ?mul ?mergedInto",
        f"""{_items(items)}
  OPTIONAL {{ ?item rdfs:label ?label FILTER(LANG(?label) = "{language}") }}
  OPTIONAL {{ ?item rdfs:label ?mul FILTER(LANG(?mul) = "mul") }}
  OPTIONAL {{ ?item owl:sameAs ?mergedInto }}""",
    )


def dates(items: Sequence[str], property: str) -> str:
    return _select(
        "?item ?st ?time ?precision ?calendar",
        f"""{_best(items, property)}
  OPTIONAL {{ ?st psv:{property} ?v . ?v wikibase:timeValue ?time ;
    wikibase:timePrecision ?precision ; wikibase:timeCalendarModel ?calendar }}""",
    )


def quantities(items: Sequence[str], property: str) -> str:
    """Select each amount as entered and, where Wikidata can convert its unit, in SI."""
    return _select(
        "?item ?st ?amount ?unit ?siAmount ?siUnit ?asOf ?part",
        f"""{_best(items, property)}
  OPTIONAL {{ ?st psv:{property} ?v .
    ?v wikibase:quantityAmount ?amount ; wikibase:quantityUnit ?unit }}
  OPTIONAL {{ ?st psn:{property} ?n .
    ?n wikibase:quantityAmount ?siAmount ; wikibase:quantityUnit ?siUnit }}
  OPTIONAL {{ ?st pq:P585 ?asOf }}
  OPTIONAL {{ ?st pq:P518 ?part }}""",
    )


def coordinates(items: Sequence[str], property: str) -> str:
    return _select(
        "?item ?st ?latitude ?longitude ?globe",
        f"""{_best(items, property)}
  OPTIONAL {{ ?st psv:{property} ?v . ?v wikibase:geoLatitude ?latitude ;
    wikibase:geoLongitude ?longitude ; wikibase:geoGlobe ?globe }}""",
    )


def subgroups(items: Sequence[str], property: str) -> str:
    """Select the statements that count only some of a population."""
    listed = " ".join(f"pq:{qualifier}" for qualifier in SUBGROUPS)
    pattern = f"{_best(items, property)} VALUES ?by {{ {listed} }} ?st ?by [] ."
    return _select("DISTINCT ?item ?st", pattern)


def classes(items: Sequence[str]) -> str:
    return _select("?item ?class", f"{_items(items)} ?item wdt:P31 ?class .")


def ancestors(items: Sequence[str]) -> str:
    return _select("DISTINCT ?item ?class", f"{_items(items)} ?item wdt:P279+ ?class .")


def _select(variables: str, pattern: str) -> str:
    return f"{PREFIXES}SELECT {variables} WHERE {{\n  {pattern}\n}}"


def _items(items: Sequence[str]) -> str:
    return f"VALUES ?item {{ {' '.join(f'wd:{_checked(item, ITEM)}' for item in items)} }}"


def _best(items: Sequence[str], property: str) -> str:
    return f"{_items(items)} ?item p:{_checked(property, PROPERTY)} ?st . ?st a wikibase:BestRank ."


def _membership(members: Members) -> str:
    pattern = ""
    if members.wikidata:
        path = "wdt:P31/wdt:P279*" if members.subclasses else "wdt:P31"
        pattern += f" ?item {path} wd:{_checked(members.wikidata, ITEM)} ."
    if members.coordinates:
        pattern += f" ?item wdt:{_checked(members.coordinates, PROPERTY)} [] ."
    return pattern


def _checked(text: str, pattern: str) -> str:
    if not re.fullmatch(pattern, text):
        raise InputError(f"{text!r} cannot go in a query: it must match {pattern}.")
    return text
