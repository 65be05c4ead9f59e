"""Batched queries that are cached on disk and halved when they time out."""

import datetime
import hashlib
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numlens.data.wikidata import queries
from numlens.data.wikidata.client import Client, QueryTimeout
from numlens.errors import InputError
from numlens.store.records import read_record, write_record

logger = logging.getLogger(__name__)

BATCH = 200

Row = dict[str, str]
Query = Callable[[Sequence[Any]], str]


@dataclass
class Service:
    client: Client
    cache: Path
    dates: set[str] = field(default_factory=set)  # when the responses in use were received

    def about(self, items: Sequence[str], query: Query) -> dict[str, list[Row]]:
        """Return each item's rows."""
        by_item: dict[str, list[Row]] = {item: [] for item in items}
        for start in range(0, len(items), BATCH):
            for row in self._halving(items[start : start + BATCH], query):
                by_item[row["item"]].append(row)
        return by_item

    def candidates(self, counts: Sequence[int], members: queries.Members) -> dict[str, int]:
        """Return the members of a class that have one of these sitelink counts, with it."""

        def by_batches(count: Sequence[int]) -> list[Row]:
            rows = self._halving(count, lambda part: queries.candidates(part, None))
            items = sorted({row["item"] for row in rows if _is_item(row["item"])})
            kept = self.about(items, lambda part: queries.belonging(part, members))
            return [row for row in rows if kept.get(row["item"])]

        rows = self._halving(
            counts,
            lambda part: queries.candidates(part, members),
            detour=(lambda part: queries.candidates(part, None), by_batches),
        )
        ordered = sorted((int(row["links"]), row["item"]) for row in rows if _is_item(row["item"]))
        return {item: links for links, item in ordered}

    def _halving(
        self,
        values: Sequence[Any],
        query: Query,
        detour: tuple[Query, Callable[[Sequence[Any]], list[Row]]] | None = None,
    ) -> list[Row]:
        """Query the values, halving on timeout. `detour` is the fallback for a single one."""
        if self._path(query(values)).exists():
            return self._rows(query(values))
        # A timeout is never cached, but a cached part shows that the whole once timed out.
        parts = [query(values[: len(values) >> n]) for n in range(1, len(values).bit_length())]
        parts += [detour[0](values[:1])] if detour else []
        if not any(self._path(part).exists() for part in parts):
            last_resort = len(values) == 1 and not detour
            retries = min(2, self.client.retries) if last_resort else 0
            for _ in range(1 + retries):
                try:
                    return self._rows(query(values))
                except QueryTimeout as error:
                    logger.info("A query on %d value(s) timed out: %s", len(values), error)
        if len(values) > 1:
            halves = values[: len(values) // 2], values[len(values) // 2 :]
            return [row for half in halves for row in self._halving(half, query, detour)]
        if detour:
            return detour[1](values)
        raise InputError(
            f"{self.client.endpoint} times out even on the single value {values[0]}, so the crawl "
            "is incomplete. Run the same command later, and it resumes where it stopped."
        )

    def _rows(self, query: str) -> list[Row]:
        path = self._path(query)
        if not path.exists():
            answer = {"query": query, "bindings": self.client.select(query)}
            now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
            self.cache.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}.partial")
            write_record(
                partial, {"endpoint": self.client.endpoint, "date": now, **answer}, "crawl"
            )
            partial.replace(path)
        record = read_record(path, "crawl")
        self.dates.add(record["date"])
        return [
            {key: _plain(key, cell["value"]) for key, cell in row.items()}
            for row in record["bindings"]
        ]

    def _path(self, query: str) -> Path:
        # Cached label queries are keyed by this spelling.
        spelling = query.replace("FILTER(LANG(?label) =", "FILTER(LCASE(LANG(?label)) =")
        key = hashlib.sha256(f"{self.client.endpoint}\n{spelling}".encode()).hexdigest()
        return self.cache / f"{key[:32]}.json"


def _plain(variable: str, value: str) -> str:
    return value if variable in ("label", "mul") else value.removeprefix(queries.ENTITY)


def _is_item(text: str) -> bool:
    return text[:1] == "Q" and text[1:].isdecimal()
