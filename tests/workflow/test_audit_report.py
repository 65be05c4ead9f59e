"""The report and the archive of a gated audit of a server, with a system message and tool calls."""

import json
import re
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from numlens.paths import ROOT
from numlens.store.tables import read_frame
from support import forked
from support.assistants import MODEL, last_number, planted_assistant
from support.browser import opened

pytestmark = pytest.mark.xdist_group("audit report")

SYSTEM = "You are the <b>billing</b> assistant.\n" + "Be brief and be kind. " * 60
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
    assert (
        "data from tickets.jsonl" in said and "Prompts, whole or in part: distraction_ans" in said
    )
    assert said.partition("\n")[2].encode() in contents["audit/README.txt"]
    assert b'# SHA-256 of "tickets.jsonl": ' in contents["audit/config.yaml"]
    assert not [name for name, content in contents.items() if bytes(audit.folder) in content]
