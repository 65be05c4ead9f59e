"""Crawl Wikidata for a study."""

from pathlib import Path

from numlens.data.facts import Source, build_facts
from numlens.data.jobs import read_source
from numlens.data.settings import Connection, CrawlPlan, DataPlan
from numlens.data.splits import count_splits
from numlens.data.wikidata.client import Client
from numlens.data.wikidata.crawl import crawl
from numlens.data.wikidata.service import Service
from numlens.paths import Inputs, Outputs
from numlens.store.records import write_record
from numlens.store.tables import write_frames

CACHE = Path("data/wikidata")


def crawl_wikidata(
    input: Inputs,
    output: Outputs,
    *,
    data: DataPlan,
    plan: CrawlPlan,
    connection: Connection,
) -> None:
    """Write the crawled facts, those left out, and a summary of the crawl."""
    roles = {"fit": data.fit, "test": data.test}
    others = {r: read_source(name, input, data) for r, name in roles.items() if name != "wikidata"}
    supplied = [] if "fit" in others else ["train", "dev"]
    if "test" not in others:
        supplied.append("test")

    def filled(crawled: Source) -> set[str]:
        """Return the attributes whose splits are full, splitting as the study will."""
        test = others.get("test", crawled) if others else None
        facts, _ = build_facts(others.get("fit", crawled), test, data.sizes, data.seed)
        counts = count_splits(facts, list(data.units))[supplied]
        return set(counts.index[(counts >= [data.sizes[s] for s in supplied]).all(axis=1)])

    client = Client(plan.endpoint, connection.contact, connection.timeout, connection.retries)
    service = Service(client, CACHE / plan.snapshot)
    source = crawl(service, plan, filled)
    write_frames(output, wikidata=source.facts, wikidata_dropped=source.dropped)
    summary = {
        "endpoint": plan.endpoint,
        "first_response": min(service.dates),
        "last_response": max(service.dates),
        "entities": source.facts["entity_id"].nunique(),
        "fewest_sitelinks": int(source.facts["sitelinks"].min()),
        "not_filled": sorted(set(data.units) - filled(source)),
    }
    write_record(output["summary"], summary)
