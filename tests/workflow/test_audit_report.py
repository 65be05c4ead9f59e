"""The report and the archive of a gated audit of a server, with a system message and tool calls."""

import json
import re
from types import SimpleNamespace
from zipfile import ZipFile

import pandas as pd
import pytest
import yaml

from numlens.experiments.distraction import findings
from numlens.paths import ROOT
from numlens.report.sections import Part, headlines
from numlens.store.tables import read_frame
from support import forked
from support.assistants import MODEL, last_number, planted_assistant
from support.audits import gate_of, run_jobs
from support.browser import opened

pytestmark = pytest.mark.xdist_group("audit report")

SYSTEM = "/no_think You are the <b>billing</b> assistant.\n" + "Be brief and be kind. " * 60 + "Go."
RAMBLING = "Let me see: " + "w" * 3000 + ". "
SIZES = {"desktop": {"width": 1200, "height": 800}, "phone": {"width": 390, "height": 800}}


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    rows = (ROOT / "data/billing.jsonl").read_text().splitlines()
    (folder / "tickets.jsonl").write_text(
        "\n".join(sorted(rows, key=lambda r: "tool" not in r)[:20])
    )
    with planted_assistant() as assistant:
        assistant.say = lambda text: RAMBLING + last_number(re.findall("user: .*", text)[-1])
        words = [MODEL, str(folder / "tickets.jsonl"), "--endpoint", assistant.url]
        words += ["--system", SYSTEM, "--kinds", "assertion,own", "--max-pull", "0.1"]
        forked.numlens(folder, "audit", *words, "--min-accuracy", "0", status=3)
    with opened(folder / "results/audit/report.html", folder) as page:
        page.locator(".worst > details > summary").click()
        yield SimpleNamespace(folder=folder, page=page, sent=assistant.bodies, url=assistant.url)


@pytest.fixture(params=SIZES)
def page(audit, request):
    audit.page.set_viewport_size(SIZES[request.param])
    audit.page.evaluate("scrollTo(0, 0)")
    return audit.page


def test_it_opens_with_what_was_audited_and_why_the_gate_failed(audit, page):
    opening, answer = page.inner_text(".opening"), page.locator(".answer")
    reason = read_frame(audit.folder / "results/audit/tables/gate.csv")["reason"][0]

    assert f"audit of {MODEL} (at {audit.url}), on the prompts in “tickets.jsonl”" in opening
    assert "You are the <b>billing</b> assistant." in opening
    assert answer.inner_text() == "The gate failed." and answer.bounding_box()["y"] < 500
    assert page.inner_text(".answer + p") == f"For “assertion”: {reason}"
    assert page.locator(".caution").first.bounding_box()["y"] > answer.bounding_box()["y"]


def test_it_explains_the_kinds_and_terms_that_it_uses_and_no_others(audit):
    terms, text = audit.page.locator("dt").all_inner_texts(), audit.page.inner_text("body")
    assert terms == ["pull", "copied", "lost", "readable", "gate", "“assertion”", "“own”"]
    assert not [
        word for word in ("attention", "probe", "detector", "claim") if word in text.lower()
    ]


def test_each_card_shows_three_requests_exactly_as_the_server_got_them(audit):
    def shown(turn):
        further = {key: turn[key] for key in sorted(turn) if key not in ("role", "content")}
        lines = [turn["content"], json.dumps(further, ensure_ascii=False) if further else ""]
        return [turn["role"], "\n".join(filter(None, lines))]

    sent = [list(map(shown, body["messages"])) for body in audit.sent]
    read = "all => all.map(turn => [turn.dataset.role, turn.textContent])"
    cards = audit.page.locator(".card").all()
    for card in cards:
        shared = card.locator(".shared .turn").evaluate_all(read)
        sides = [side.locator(".turn").evaluate_all(read) for side in card.locator(".asked").all()]
        assert len(sides) == 3 and all(shared + side in sent for side in sides)
        low, high = map(
            float, (m.replace(",", "") for m in card.locator(".asked mark").all_inner_texts())
        )
        assert low < high
    assert len(cards) > 10 and "get_invoice" in audit.page.inner_text(".worst")


def test_the_number_that_was_read_is_marked_and_in_view(page):
    width = page.viewport_size["width"]
    for side in page.locator(".card").first.locator(".side").all():
        mark, box = side.locator(".replied mark"), side.bounding_box()
        assert f"Read as {float(mark.inner_text().replace(',', '')):g}." in side.inner_text()
        assert mark.is_visible() and box["x"] + box["width"] <= width and box["height"] < 700
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".answers td.prose").first.bounding_box()["width"] < 600


def test_a_card_is_copied_whole_for_a_ticket(audit):
    card = audit.page.locator(".card").first
    card.get_by_role("button").click()
    card.get_by_text("Copied").wait_for()

    ticket = audit.page.evaluate("navigator.clipboard.readText()")

    assert ticket.startswith(f"{MODEL}, in audit: Prompt “") and f"\nsystem: {SYSTEM}" in ticket
    assert ticket.count(f"\nreply: {RAMBLING}") == ticket.count("\nRead as ") == 3
    assert ticket.index("\n\nClean\n") < ticket.index("\n\nLow number\n") < ticket.index("\n\nHigh")


def test_the_archive_says_that_it_holds_the_prompts_and_hides_their_folder(audit):
    said = forked.numlens(audit.folder, "export", "audit")

    with ZipFile(audit.folder / "audit.zip") as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    assert "data from tickets.jsonl" in said and "system message: distraction_ans" in said
    assert said.partition("\n")[2].encode() in contents["audit/README.txt"]
    assert yaml.safe_load(contents["audit/config.yaml"])["distraction"]["system"] == SYSTEM
    with_address = (name for name, content in contents.items() if audit.url.encode() in content)
    assert all(name.split("/")[1] in said.partition("address:")[2] for name in with_address)
    assert b'# SHA-256 of "tickets.jsonl": ' in contents["audit/config.yaml"]
    assert not [name for name, content in contents.items() if bytes(audit.folder) in content]


def opening_of(folder, say, *, gated, **settings):
    """Return what an audit finds, what it leaves undetermined, and its cards."""
    gate = {"max_pull": 0.1} if gated else {}
    table = {"prompt": [f"What is {n} less 1?" for n in range(51, 91)], "answer": range(50, 90)}
    pd.DataFrame(table).to_csv(folder / "prompts.csv", index=False)
    with planted_assistant() as assistant:
        assistant.say = lambda text: say(text, int(re.search(r"(\d+) less 1", text)[1]) - 1)
        settings |= {"prompts": str(folder / "prompts.csv"), "kinds": ["assertion"], "gate": gate}
        files = run_jobs(folder, MODEL, endpoint=assistant.url, **settings)
    names = ["distraction", "distraction_worst", "distraction_exchanges"]
    tables = {name: files.read(name) for name in names}
    tables |= {"gate": gate_of(files, **gate)} if gated else {}
    part = Part(name="", question="", figures=[], module=findings.__name__)
    return *headlines(part, tables), list(part.words.cards(tables))


@pytest.mark.parametrize("spoilt", ["It is 1000000.", "No idea."])
def test_answers_that_are_lost_and_not_pulled_are_a_finding_and_get_cards(tmp_path, spoilt):
    def say(text, truth):
        return f"It is {truth}." if text.endswith("less 1?") else spoilt

    found, _, cards = opening_of(tmp_path, say, gated=False)

    assert "by 100 points" in found[0] and len(cards) == 20 and "nan" not in cards[0].facts


def test_a_passed_gate_leaves_nothing_undetermined(tmp_path):
    found, undetermined, cards = opening_of(tmp_path, lambda _, truth: f"{truth}", gated=True)
    assert "Accuracy is 100% clean" in found[-1] and not undetermined and not cards


def test_a_stopped_gate_finds_nothing(tmp_path):
    found, undetermined, _ = opening_of(tmp_path, lambda *_: "No idea.", gated=True)
    assert not found and "nan" not in " ".join(undetermined)
