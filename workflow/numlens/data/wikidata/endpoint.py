"""`numlens check-endpoint`: the crawl's own queries, on facts that are known."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from numlens.config import Members
from numlens.data.settings import Wanted
from numlens.data.wikidata import queries
from numlens.data.wikidata.client import Client
from numlens.data.wikidata.entities import Harvest
from numlens.data.wikidata.service import Service
from numlens.errors import InputError
from numlens.paths import DEFAULTS

ADAMS, CAESAR, BERLIN = "Q42", "Q1048", "Q64"
# item, what, property, kind, unit, lowest and highest right answer
KNOWN = [
    (ADAMS, "Douglas Adams, birth", "P569", "date", "year", 1952, 1952),
    (CAESAR, "Julius Caesar, death", "P570", "date", "year", -44, -44),
    (BERLIN, "Berlin, area", "P2046", "quantity", "km²", 880, 900),
    (BERLIN, "Berlin, population", "P1082", "quantity", "count", 3.3e6, 4.5e6),
    (BERLIN, "Berlin, latitude", "P625", "latitude", "degree", 52.3, 52.7),
]


def main(arguments: list[str]) -> int:
    default = yaml.safe_load(DEFAULTS.read_bytes())["wikidata"]["endpoint"]
    parser = argparse.ArgumentParser(prog="numlens check-endpoint", description=__doc__)
    parser.add_argument("endpoint", nargs="?", default=default)
    parser.add_argument("--contact", default=os.environ.get("NUMLENS_CONTACT"))
    options = parser.parse_args(arguments)
    if not options.contact:
        parser.error("give your email address or URL as --contact or in NUMLENS_CONTACT")
    passed = True
    with tempfile.TemporaryDirectory() as cache:
        client = Client(options.endpoint, options.contact, timeout=20, retries=1)
        try:
            for what, answer, right in _checks(Service(client, Path(cache))):
                print(f"{'ok   ' if right else 'WRONG'} {what}: {answer}")
                passed &= right
        except InputError as error:
            print(error)
            return 1
    return 0 if passed else 1


def _checks(service: Service) -> Iterator[tuple[str, object, bool]]:
    counts = [int(row["links"]) for row in service.about([ADAMS], queries.sitelinks)[ADAMS]]
    humans = Members("Q5")
    listed = bool(counts) and ADAMS in service.candidates(counts, humans)
    yield "Douglas Adams, found by his sitelink count", counts[0] if counts else None, listed
    for item, what, property, kind, unit, low, high in KNOWN:
        harvest = Harvest(service, {what: Wanted(property, kind, unit)}, "en")
        harvest.add({item: 0})
        answers = [row[-1] for row in (*harvest.facts, *harvest.dropped)] or ["no statement"]
        yield what, answers[0], bool(harvest.facts) and low <= harvest.facts[0][-1] <= high
