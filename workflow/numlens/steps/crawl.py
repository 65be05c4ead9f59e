"""Crawl Wikidata for a study."""

from pathlib import Path
from typing import Any

from numlens.data.facts import Source, build_facts
from numlens.data.splits import count_splits
from numlens.data.wikidata.client import Client
from numlens.data.wikidata.crawl import crawl
from numlens.data.wikidata.service import Service
from numlens.steps import Inputs, Outputs
from numlens.steps.facts import read_source
from numlens.storage import write_frames, write_record

CACHE = Path("data/wikidata")


def crawl_wikidata(
    input: Inputs,
    output: Outputs,
    *,
    data: dict[str, Any],
    plan: dict[str, Any],
    connection: dict[str, Any],
) -> None:
    others = {
        r: read_source(data[r], input, data) for r in ("fit", "test") if data[r] != "wikidata"
    }
    supplied = ["train", "dev"] * ("fit" not in others) + ["test"] * ("test" not in others)

    def filled(crawled: Source) -> set[str]:
        """Split what there is exactly as the study will, and see which attributes have enough."""
        test = others.get("test", crawled) if others else None
        facts, _ = build_facts(others.get("fit", crawled), test, data["sizes"], data["seed"])
        counts = count_splits(facts, list(data["units"]))[supplied]
        return set(counts.index[(counts >= [data["sizes"][s] for s in supplied]).all(axis=1)])

    service = Service(Client(plan["endpoint"], **connection), CACHE / plan["snapshot"])
    source = crawl(service, plan, filled)
    write_frames(output, wikidata=source.facts, wikidata_dropped=source.dropped)
    summary = {
        "endpoint": plan["endpoint"],
        "first_response": min(service.dates),
        "last_response": max(service.dates),
        "entities": source.facts["entity_id"].nunique(),
        "fewest_sitelinks": int(source.facts["sitelinks"].min()),
        "not_filled": sorted(set(data["units"]) - filled(source)),
    }
    write_record(output["summary"], summary)
