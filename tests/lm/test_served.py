"""A served model, against a loopback server that fails on demand."""

import socket
import threading
import time

import pytest

from numlens import InputError
from numlens.conversations import FAILED, REFUSED, Conversation
from numlens.lm.cache import CachedModel
from numlens.lm.interface import Generate, replies
from numlens.lm.served.server import LOST_CONNECTIONS, RETRIES, ServedModel
from numlens.lm.settings import KEY, Placement
from support.assistants import MODEL, planted_assistant

SECRET = "sk-a-secret-of-some-length"


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that the client would have waited."""
    monkeypatch.setattr(time, "sleep", (seconds := []).append)
    return seconds


def chats(*texts):
    return [Generate(Conversation.of_one(text), 16) for text in texts]


def said(model, *texts):
    return [reply.fault or reply.text for reply in replies(model, chats(*texts))]


def test_a_conversation_goes_to_the_chat_route_and_a_text_to_the_other(assistant):
    texts = replies(ServedModel(MODEL, assistant.url), [*chats("Bus 1"), Generate("Bus 2", 16)])
    assert [reply.text for reply in texts] == ["It is 1.", "It is 2."]
    assert assistant.paths == ["/v1/chat/completions", "/v1/completions"]


def test_requests_go_several_at_once_and_keep_their_order(assistant):
    model, together = ServedModel(MODEL, assistant.url, concurrency=3), threading.Barrier(3)
    said(model, "The first goes alone.")
    assistant.fault = lambda _: together.wait(10) and None

    assert said(model, *"123456") == [f"It is {n}." for n in "123456"]


@pytest.mark.parametrize(("seconds", "times"), [(7, 1), (7, RETRIES + 3), (600, 1)])
def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_says(
    assistant, pauses, seconds, times
):
    assistant.fail_first(*[(429, {"Retry-After": seconds}, "Slow down")] * times)
    assert said(ServedModel(MODEL, assistant.url), "1") == ["It is 1."]
    assert pauses == [seconds] * times


@pytest.mark.parametrize("fault", [(500, {}, "Oops"), (429, {}, "Slow down"), "drop"])
def test_a_fault_is_retried_and_one_that_lasts_is_counted_and_not_kept(assistant, tmp_path, fault):
    model = CachedModel(ServedModel(MODEL, assistant.url), tmp_path)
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
        (400, {}, "This one prompt is too long."),
    )
    texts = replies(ServedModel(MODEL, assistant.url, concurrency=1), chats(*"12345"))
    assert [(reply.text, reply.finished, reply.fault) for reply in texts] == [
        ("", True, ""),
        ("", True, REFUSED),
        ("", True, REFUSED),
        ("It is 4.", False, ""),
        ("", False, FAILED),
    ]


def test_a_wrong_key_name_or_path_stops_at_the_first_request_with_the_cause(assistant, monkeypatch):
    def refusal(name=MODEL, url=assistant.url):
        assistant.asked.clear()
        with pytest.raises(InputError) as error:
            said(ServedModel(name, url), *"123456789")
        assert len(assistant.asked) == 1
        return str(error.value)

    assert "`other` does not exist. Check the model's name" in refusal("other")
    assert "(/v1)" in refusal(url=assistant.url.removesuffix("/v1"))
    assistant.fail_first((200, {"Content-Type": "text/html"}, "<p>Please sign in.</p>"))
    assert "is no completion" in refusal()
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
        model = CachedModel(ServedModel(MODEL, assistant.url), tmp_path)
        said(model, "0")
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", int(assistant.url.rpartition(":")[2].removesuffix("/v1"))))
        with pytest.raises(InputError, match="no reply"):
            said(model, *map(str, range(2 * LOST_CONNECTIONS)))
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


def test_replies_outlive_a_run_only_under_a_stated_revision(tmp_path):
    def folder(revision, stated):
        pin = {"source": MODEL, "endpoint": "e", "revision": revision, "stated": stated}
        placement = Placement(0, None, cache=str(tmp_path / "shared"))
        return ServedModel.pinned(pin, tmp_path / "study/models/m.json", placement).cache

    assert folder("v1", True).is_relative_to(tmp_path / "shared")
    assert folder("run-1", False).is_relative_to(tmp_path / "study")
    assert folder("v1", True) == folder("v1", True) != folder("v2", True)
