"""Pin what a release stores: python tests/released/make_fixture.py COMMIT FORMAT.

It runs tiny studies with that commit's own code and test helpers, and saves their files as
format-N.tar.xz: every experiment, a crawl, an audit with its repair, and a served audit.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Pictures are large and can be drawn again, and logs hold the maker's paths.
LEFT_OUT = {"figures", "logs", "report.html", ".runs"}
KEPT = ["my.yaml", "audit.yaml", "my table.csv", "my models", "data/wikidata", "results"]
AUDIT = """\
distraction: {kinds: [sentence, anchor], dose_prompts: 5, locate: {pairs: 4, layers: 2, heads: 1}}
repair: {adapter: {steps: 4, batch: 4}}
statistics: {bootstrap: 100}
"""
EDITORS = {
    "entities": 10,
    "attributes": ["size"],
    "training": {"depths": [0], "ranks": [4], "steps": 10, "subspace_steps": 10},
}


def run_studies(scratch):
    from support.assistants import MODEL, planted_assistant
    from support.checkout import Checkout, audit
    from support.fixtures import CONFIG
    from support.models import save_tiny
    from support.servers import oxigraph
    from support.wikidata import write_graph
    from support.world import invent_entities, train_comparer

    checkout = Checkout.fresh(scratch / "clone")
    table = invent_entities()
    table.to_csv(checkout.folder / "my table.csv", index=False)
    train_comparer(checkout.folder / "my models/trained", table)
    save_tiny(checkout.folder / "my models/random")
    with oxigraph(scratch, write_graph(scratch / "graph.ttl")) as endpoint:
        checkout.configure(
            study="crawled",
            models=["random"],
            model_catalog={"random": {"source": "my models/random", "chat": True}},
            attributes=["area", "population"],
            experiments=["probing"],
            data={"fit": "wikidata", "test": "wikidata"}
            | {"sizes": {"train": 40, "dev": 20, "test": 20}},
            wikidata={"endpoint": endpoint, "contact": "me@example.org"},
            probes={"settings": ["question"], "max_rank": 4},
        )
        checkout.run()
    experiments = [*CONFIG["experiments"], "disentangling"]
    checkout.configure(**CONFIG | {"experiments": experiments, "disentangling": EDITORS})
    checkout.run()
    (checkout.folder / "audit.yaml").write_text(AUDIT)
    options = ["--repair", "--configfile", "audit.yaml"]
    audit(checkout.folder, "my models/random", "sample", *options).check_returncode()
    with planted_assistant() as assistant:
        options = ["--endpoint", assistant.url, "--name", "served", "--kinds", "sentence,assertion"]
        audit(checkout.folder, MODEL, "sample", *options).check_returncode()
    return checkout


def pin(archive_path):
    def keep(entry):
        return None if LEFT_OUT & set(Path(entry.name).parts) else entry

    with tempfile.TemporaryDirectory() as scratch:
        checkout = run_studies(Path(scratch))
        with tarfile.open(archive_path, "w:xz") as archive:
            for name in KEPT:
                archive.add(checkout.folder / name, name, filter=keep)


if __name__ == "__main__":
    if sys.argv[1] == "--inside":
        pin(sys.argv[2])
        sys.exit()
    commit, number = sys.argv[1:]
    with tempfile.TemporaryDirectory() as release:
        files = subprocess.check_output(["git", "archive", commit], cwd=HERE.parents[1])
        subprocess.run(["tar", "-x", "-C", release], input=files, check=True)
        path = {"PYTHONPATH": f"{release}/workflow:{release}/tests"}
        command = [sys.executable, __file__, "--inside", HERE / f"format-{number}.tar.xz"]
        subprocess.run(command, cwd=release, env=os.environ | path, check=True)
