"""A methods paragraph for a paper, from the study's own settings, and the works that it cites."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from numlens.report.latex.text import GLYPH_DEFINITION, escaped
from numlens.report.sections import Part
from numlens.report.sentences import Tables, listed

OPENING = """
We studied {{ models | listed }} with numlens{{ " " ~ version if version }}, a Snakemake workflow
(Mölder et al., 2021).
{% if "splits" in tables %}The attributes were {{ attributes | listed }}, each with up to
{{ tables.splits.train.max() }} training, {{ tables.splits.dev.max() }} dev and
{{ tables.splits.test.max() }} test entities, from {{ sources | listed }}.{% endif %}
"""
CLOSING = """
All intervals are 95%
{{- ", and verdicts are not corrected for their number" if "splits" in tables }}.
"""
SOURCES = {
    "corpus": "the corpus of Heinzerling and Inui (2024)",
    "wikidata": "a crawl of Wikidata",
    "sample": "the numlens sample of WordNet people and GeoNames places",
}
REFERENCES = {
    "El-Shangiti et al.": "El-Shangiti, A. O., Hiraoka, T., AlQuabeh, H., Heinzerling, B. and "
    "Inui, K. (2024). The geometry of numerical reasoning: Language models compare numeric "
    "properties in linear subspaces. arXiv:2410.13194.",
    "Heinzerling and Inui": "Heinzerling, B. and Inui, K. (2024). Monotonic representation of "
    "numeric attributes in language models. Proceedings of ACL.",
    "Huang et al.": "Huang, J., Wu, Z., Potts, C., Geva, M. and Geiger, A. (2024). RAVEL: "
    "Evaluating interpretability methods on disentangling language model representations. ACL. "
    "arXiv:2402.17700.",
    "Hu et al.": "Hu, E. J. et al. (2022). LoRA: Low-rank adaptation of large language models. "
    "ICLR. arXiv:2106.09685.",
    "Mölder et al.": "Mölder, F. et al. (2021). Sustainable data analysis with Snakemake. "
    "F1000Research, 10:33.",
    "Shi et al.": "Shi, F. et al. (2023). Large language models can be easily distracted by "
    "irrelevant context. ICML. arXiv:2302.00093.",
    "Takagi et al.": "Takagi, H., Minegishi, G., Kizawa, S., Sukeda, I. and Yanaka, H. (2025). "
    "Interpreting multi-attribute confounding through numerical attributes in large language "
    "models. IJCNLP-AACL. arXiv:2511.04053.",
    "Vig et al.": "Vig, J. et al. (2020). Investigating gender bias in language models using "
    "causal mediation analysis. NeurIPS.",
    "Wold et al.": "Wold, S., Sjöström, M. and Eriksson, L. (2001). PLS-regression: A basic tool "
    "of chemometrics. Chemometrics and Intelligent Laboratory Systems, 58(2), 109–130.",
}


def methods(
    parts: Sequence[Part], config: dict[str, Any], provenance: dict[str, Any], tables: Tables
) -> tuple[str, list[str]]:
    """Return plain text. The user's names are values in the templates, and never part of them."""
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined)
    environment.filters["listed"] = listed
    catalog, data = config["attribute_catalog"], config["data"]
    values = {
        "config": config,
        "tables": tables,
        "version": provenance["packages"].get("numlens"),
        "models": [_model(config, name, pin) for name, pin in provenance["models"].items()],
        "attributes": [
            catalog[a].get("label") or a.replace("_", " ") for a in config["attributes"]
        ],
        "sources": dict.fromkeys(
            SOURCES.get(data[role], Path(data[role]).name) for role in ("fit", "test")
        ),
    }
    templates = [OPENING, *(part.methods for part in parts), CLOSING]
    text = " ".join(" ".join(environment.from_string(t).render(values) for t in templates).split())
    return text, [entry for key, entry in REFERENCES.items() if key in text]


def as_latex(text: str, references: Sequence[str]) -> str:
    paragraphs = "\n\n".join(map(escaped, [text, *references]))
    return "\n".join([GLYPH_DEFINITION, r"\begin{sloppypar}", paragraphs, r"\end{sloppypar}", ""])


def _model(config: dict[str, Any], name: str, pin: dict[str, Any]) -> str:
    entry = config["model_catalog"][name]
    if "endpoint" in pin:
        return f"{pin['source']} (served)"
    notes = [] if pin.get("local") else [f"revision {pin['revision'][:7]}"]
    notes += [f"in {entry['dtype']}"] if entry.get("dtype", "auto") != "auto" else []
    notes += ["untrained"] if entry.get("untrained") else []
    notes += [f"with the adapter {_named(pin['adapter'])}"] if pin.get("adapter") else []
    return f"{_named(pin)} ({', '.join(notes)})" if notes else _named(pin)


def _named(pin: dict[str, Any]) -> str:
    """The folders above a local one mean nothing to a paper's readers."""
    return Path(pin["source"]).resolve().name if pin.get("local") else pin["source"]
