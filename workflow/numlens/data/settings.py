"""Settings of the jobs that gather facts."""

from msgspec import field

from numlens.config import Members
from numlens.settings import Settings


class CorpusPlan(Settings, frozen=True):
    keys: dict[str, str]  # each attribute's property
    folder: str | None  # None if it is downloaded


class Layout(Settings, frozen=True):
    """How a user's tables are written."""

    columns: dict[str, str] = field(default_factory=dict)
    missing: tuple[str | float, ...] = ()
    real: tuple[float, ...] = ()
    axes: dict[str, str] = field(default_factory=dict)  # latitude or longitude, by attribute
    covariates: tuple[str, ...] = ()


class DataPlan(Settings, frozen=True):
    """Settings that determine the facts, with checksums in place of file times."""

    fit: str
    test: str
    sizes: dict[str, int]
    decimal: str | None
    seed: int
    units: dict[str, str | None]
    checksums: dict[str, str]
    corpus: CorpusPlan | None = None
    layout: Layout = field(default_factory=Layout)


class Wanted(Settings, frozen=True):
    """One attribute to crawl."""

    wikidata: str
    kind: str  # date, quantity, latitude or longitude
    unit: str | None
    wikidata_unit: str | None = None


class CrawledClass(Settings, frozen=True):
    members: Members
    attributes: dict[str, Wanted]


class CrawlPlan(Settings, frozen=True):
    """Settings that determine the crawl's queries."""

    endpoint: str
    language: str
    min_sitelinks: int
    snapshot: str
    classes: dict[str, CrawledClass]


class Connection(Settings, frozen=True):
    """The crawl's network settings, which change no result."""

    contact: str | None
    timeout: int
    retries: int
