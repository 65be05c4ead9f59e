"""A served model, against a loopback server that fails on demand."""

import json
import socket
import threading
from urllib.parse import quote

import anyio
import pytest

from numlens import InputError
from numlens.conversations import FAILED, REFUSED, Conversation
from numlens.lm.interface import Generate
from numlens.lm.served import client
from numlens.lm.served.http import RETRIES
from numlens.lm.served.reply_log import Series
from numlens.lm.served.resuming import agree_within_noise
from numlens.lm.served.server import ServedModel
from numlens.lm.settings import KEY, Placement
from support.assistants import MODEL, planted_assistant

SECRET = "sk-a-secret-of-some-length"


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that the client would have waited."""
    seconds = []

    async def sleep(pause):
        seconds.append(pause)

    monkeypatch.setattr(anyio, "sleep", sleep)
    return seconds


def chats(*texts):
    return [Generate(Conversation.of_one(text), 16) for text in texts]


def said(model, *texts):
    return [reply.fault or reply.text for reply in model.generate(chats(*texts))]


def test_a_conversation_goes_to_the_chat_route_and_a_text_to_the_other(assistant):
    texts = ServedModel(MODEL, assistant.url).generate([*chats("Bus 1"), Generate("Bus 2", 16)])
    assert [reply.text for reply in texts] == ["It is 1.", "It is 2."]
    assert assistant.paths == ["/v1/chat/completions", "/v1/completions"]


def test_requests_go_several_at_once_and_keep_their_order(assistant):
    model, together = ServedModel(MODEL, assistant.url, concurrency=3), threading.Barrier(3)
    assistant.fault = lambda text: "0" not in text and together.wait(10) and None  # 0 goes alone

    assert said(model, *"0123456") == [f"It is {n}." for n in "0123456"]


@pytest.mark.parametrize(("seconds", "times"), [(7, 1), (7, RETRIES + 3), (600, 1)])
def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_says(
    assistant, pauses, seconds, times
):
    assistant.fail_first(*[(429, {"Retry-After": seconds}, "Slow down")] * times)
    assert said(ServedModel(MODEL, assistant.url), "1") == ["It is 1."]
    assert pauses == [seconds] * times


@pytest.mark.parametrize("fault", [(500, {}, "Oops"), "drop"])
def test_a_fault_is_retried_and_one_prompts_own_is_counted_and_not_kept(assistant, tmp_path, fault):
    model = ServedModel(MODEL, assistant.url, series=Series(tmp_path))
    assistant.fail_first(fault, fault)
    assert said(model, "1") == ["It is 1."]

    assistant.fault = lambda text: fault if "3" in text else None
    assert said(model, *"1234") == ["It is 1.", "It is 2.", FAILED, "It is 4."]

    assistant.fault, assistant.asked = lambda _: None, []
    assert said(model, *"1234")[2] == "It is 3." and assistant.asked == ["user: 3"]


def test_an_empty_a_refused_and_a_cut_off_reply_are_told_apart(assistant):
    assistant.fail_first(
        {"message": {"content": None}},
        {"message": {"content": None, "refusal": "No."}},
        {"finish_reason": "content_filter"},
        {"finish_reason": "length"},
        *[too_long := (400, {}, "This one prompt is too long."), None, too_long],
    )
    texts = ServedModel(MODEL, assistant.url, concurrency=1).generate(chats(*"12345"))
    assert [(reply.text, reply.finished, reply.fault) for reply in texts] == [
        ("", True, ""),
        ("", True, REFUSED),
        ("", True, REFUSED),
        ("It is 4.", False, ""),
        ("", False, FAILED),
    ]


def test_a_wrong_key_name_or_path_stops_at_the_first_request_with_the_cause(assistant, monkeypatch):
    def refusal(name=MODEL, url=assistant.url, most=1):
        assistant.asked.clear()
        with pytest.raises(InputError) as error:
            said(ServedModel(name, url), *"123456789")
        assert len(assistant.asked) <= most
        return str(error.value)

    assert "`other` does not exist. Check the model's name" in refusal("other")
    assert "(/v1)" in refusal(url=assistant.url.removesuffix("/v1"))
    assistant.fault = lambda _: (200, {"Content-Type": "text/html"}, "<p>Please sign in.</p>")
    assert "is no completion" in refusal(most=2)  # another prompt shows that it is not this one
    assistant.key = "the right one"
    assert f"Set {KEY}" in refusal()
    monkeypatch.setenv(KEY, SECRET)
    assert f"Check {KEY}" in (message := refusal()) and SECRET not in message


def test_an_address_where_nothing_listens_stops_at_the_first_request(pauses):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        model = ServedModel(MODEL, f"http://127.0.0.1:{held.getsockname()[1]}/v1")
        with pytest.raises(InputError, match="Check `--endpoint`"):
            said(model, *"123456789")
    assert len(pauses) == RETRIES


def test_a_server_that_goes_away_stops_the_job_and_its_replies_are_kept(tmp_path):
    with planted_assistant() as assistant:
        model = ServedModel(MODEL, assistant.url, series=Series(tmp_path))
        said(model, "0")
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", int(assistant.url.rpartition(":")[2].removesuffix("/v1"))))
        with pytest.raises(InputError, match="no reply"):
            said(model, *map(str, range(50)))
        assert said(model, "0") == ["It is 0."]


def test_a_redirect_is_not_followed(assistant, monkeypatch):
    monkeypatch.setenv(KEY, SECRET)
    with planted_assistant() as elsewhere:
        assistant.fail_first((307, {"Location": f"{elsewhere.url}/chat/completions"}, ""))
        with pytest.raises(InputError, match="It redirects to"):
            said(ServedModel(MODEL, assistant.url), "1")
    assert SECRET in str(assistant.headers) and not elsewhere.asked


def test_no_setting_for_another_service_is_sent(assistant, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, SECRET)
    assert said(ServedModel(MODEL, assistant.url), "1") == ["It is 1."]
    assert SECRET not in str(assistant.headers)


def test_a_key_is_taken_out_of_a_reply_unless_it_could_be_the_answer(assistant, monkeypatch):
    assistant.say = lambda text: text.removeprefix("user: ")
    for key, expected in ((SECRET, KEY), ("1234", "1234")):
        monkeypatch.setenv(KEY, key)
        assert said(ServedModel(MODEL, assistant.url), key) == [expected]


@pytest.mark.parametrize(
    ("fault", "cause", "most"),
    [
        ((502, {}, "Bad gateway"), "HTTP 502", 2 * (1 + RETRIES)),
        ((402, {}, "Pay up"), "no credit", 1),
        ((429, {}, '{"error": {"code": "insufficient_quota"}}'), "no credit", 1),
        ((400, {}, "Your credit balance is too low"), "no credit", 1),
        ((400, {}, "The budget of this team is spent"), "budget", 2),
        ((429, {"Retry-After": 86400}, "Come back tomorrow"), "tomorrow", 1),
        ((429, {}, "Slow down"), "Slow down", 9),
    ],
)
@pytest.mark.parametrize("good", [5, 29])
def test_a_fault_that_waiting_will_not_cure_stops_the_job_and_no_reply_is_paid_for_twice(
    assistant, tmp_path, fault, cause, most, good
):
    model = ServedModel(MODEL, assistant.url, concurrency=1, series=Series(tmp_path))
    texts = list(map(str, range(30)))
    assistant.fault = lambda _: fault if len(assistant.answered) >= good else None
    with pytest.raises(InputError, match=cause):
        said(model, *texts)
    assert len(assistant.asked) - good <= most

    assistant.fault = lambda _: None
    assert said(model, *texts) == [f"It is {n}." for n in texts] and len(assistant.answered) == 30


def test_a_reply_that_trickles_for_ever_times_out(assistant, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.5)
    assistant.fault = lambda _: "trickle"
    with pytest.raises(InputError, match="no whole reply"):
        said(ServedModel(MODEL, assistant.url), "1", "2")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
def test_loopback_is_never_proxied(assistant, monkeypatch, host, variable):
    with planted_assistant() as proxy:
        monkeypatch.setenv(variable, proxy.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "example.org")
        model = ServedModel(MODEL, assistant.url.replace("127.0.0.1", host))
        assert said(model, "1") == ["It is 1."] and not proxy.asked


@pytest.mark.parametrize(
    "escape",
    [
        lambda key: key.replace("/", r"\/"),
        lambda key: json.dumps(key.replace("/", r"\/")),
        lambda key: key.replace("+", r"\u002B"),
        lambda key: key.replace("/", "&#x2F;"),
        lambda key: quote(key, safe=""),
    ],
)
def test_a_key_is_taken_out_however_the_server_escapes_it(assistant, monkeypatch, escape):
    monkeypatch.setenv(KEY, key := "first-half/and+second-half=")
    assistant.fault = lambda _: (401, {}, f"Wrong key: {escape(key)}")
    with pytest.raises(InputError) as error:
        said(ServedModel(MODEL, assistant.url), "1")
    assert "half" not in str(error.value)


def test_a_saved_reply_is_whole_and_is_cut_by_todays_code(assistant, tmp_path):
    model = ServedModel(MODEL, assistant.url, series=Series(tmp_path))
    assistant.say = lambda _: "It is 5.\nOr 6."
    assert said(model, "1") == ["It is 5.\n"]
    (whole,) = model.generate([Generate(Conversation.of_one("1"), 16, lambda _: False)])
    assert whole.text == "It is 5.\nOr 6." and len(assistant.asked) == 1


def test_replies_are_shared_between_studies_only_under_a_stated_revision(assistant, tmp_path):
    def requests(study, revision, stated):
        pin = {"source": MODEL, "endpoint": assistant.url, "revision": revision, "stated": stated}
        placement = Placement(0, None, "cache", replies=str(tmp_path / study / "replies"))
        assistant.asked.clear()
        said(ServedModel.pinned(pin, placement), "1")
        return len(assistant.asked)

    assert [requests(study, "run-1", False) for study in "aab"] == [1, 0, 1]
    assert [requests(study, "v1", True) for study in "aab"] == [1, 0, 0]
    assert requests("b", "v2", True) == 1


def test_a_server_is_recognised_through_its_own_noise_and_a_copier_is_not(rng):
    def pairs(count, *shares_wrong):
        def reply(wrong):
            number = rng.integers(100, 999) if rng.random() < wrong else 5
            return f"{rng.choice(['It is', 'That makes', 'You have'])} {number}."

        return [tuple(map(reply, shares_wrong)) for _ in range(count)]

    def share_resumed(then, now):
        trials = (
            agree_within_noise(pairs(100, then, now), pairs(20, then, then)) for _ in range(60)
        )
        return sum(trials) / 60

    assert share_resumed(0, 0) > 0.9 and share_resumed(0.1, 0.1) > 0.8
    assert share_resumed(0, 0.05) < 0.05 and share_resumed(0.1, 0.75) < 0.05
    assert share_resumed(0.9, 0.9) == 0  # too noisy to tell
