"""Each kind of server that is met in practice, as a loopback mock, under default options."""

import json
import re

import pytest

from numlens import InputError
from numlens.conversations import FAILED, REFUSED, Conversation, Message
from numlens.lm.interface import Generate
from numlens.lm.served.reply_log import Series
from numlens.lm.served.server import ServedModel
from numlens.lm.settings import HEADERS, KEY
from support.assistants import MODEL, completion, thinking_server, words_in

SECRET = "a-secret-of-some-length"


@pytest.fixture
def ask(assistant, monkeypatch):
    monkeypatch.setattr("numlens.lm.served.client.FIRST_PAUSE", 0)

    def replies(respond, *prompts, suffix="", **options):
        assistant.respond = respond
        model = ServedModel(MODEL, assistant.url + suffix, concurrency=1, **options)
        turns = [Conversation.of_one(p) if isinstance(p, str) else p for p in prompts or "123"]
        return model.generate([Generate(prompt, 1024, lambda _: False) for prompt in turns])

    return replies


def texts(replies):
    return [reply.fault or reply.text for reply in replies]


def error(status, message):
    return status, {"error": {"message": message}}


def like_a_reasoning_model(request):
    if "max_tokens" in request:
        return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
    if request.get("temperature", 1) != 1:
        return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
    return completion("It is 5.")


def test_rejected_parameters_are_changed_once_and_the_replies_marked_as_sampled(ask, assistant):
    replies = ask(like_a_reasoning_model)

    assert texts(replies) == ["It is 5."] * 3 and all(reply.sampled for reply in replies)
    assert len(assistant.bodies) == 2 + 3 and assistant.bodies[-1]["max_completion_tokens"] == 1024


def test_a_server_that_takes_no_temperature_keeps_its_token_limit(ask, assistant):
    def respond(request):
        is_rejected = "temperature" in request
        return error(400, "`temperature` is deprecated.") if is_rejected else completion("5")

    assert texts(ask(respond)) == ["5"] * 3 and assistant.bodies[-1]["max_tokens"] == 1024


def test_an_error_that_only_quotes_a_parameter_changes_no_other_request(ask, assistant):
    def respond(request):
        is_bad = request["messages"][0]["content"] == "2"
        return error(422, f"Bad input: {json.dumps(request)}") if is_bad else completion("5")

    replies = ask(respond)

    assert texts(replies) == ["5", FAILED, "5"] and not any(reply.sampled for reply in replies)
    assert assistant.bodies[-1].keys() >= {"max_tokens", "temperature"}


def test_a_users_request_is_laid_over_the_body_and_never_changed(ask, assistant):
    overlay = {"temperature": None, "max_completion_tokens": 50, "seed": 3}
    assert texts(ask(like_a_reasoning_model, overlay=overlay)) == ["It is 5."] * 3
    assert assistant.bodies[0].keys() == {"model", "messages", "max_completion_tokens", "seed"}
    with pytest.raises(InputError, match="does not support 0"):
        ask(like_a_reasoning_model, overlay={"temperature": 0})


@pytest.mark.parametrize("shown", ["field", "tags", "usage", "hidden", "total", "error"])
@pytest.mark.parametrize("tokens", [1022, 3000, 9000])
def test_a_model_that_thinks_gets_room_and_its_prompt_stays(
    ask, assistant, tmp_path, shown, tokens
):
    replies = ask(
        thinking_server(lambda _: "It is 5, in all.", tokens, shown), series=Series(tmp_path)
    )

    assert all(reply.finished and reply.text.endswith("It is 5, in all.") for reply in replies)
    assert {body["messages"][0]["content"] for body in assistant.bodies} == set("123")
    assert (
        len(list(Series(tmp_path).exchanges())) == len(assistant.bodies) <= 3 + 2
        or shown == "error"
    )


def test_thinking_that_shows_only_at_its_end_gets_room_after_one_trial(ask, assistant):
    replies = ask(thinking_server(lambda _: "5", 3000, "last tag"))
    assert all(reply.text.endswith("</think>5") for reply in replies) and len(assistant.bodies) == 4


def test_the_room_to_think_stays_within_what_each_prompt_leaves_of_the_context(ask):
    def respond(request):
        if words_in(request["messages"]) + request["max_tokens"] > 2500:
            return error(400, "'max_tokens' is too large: this model's context is 2,500 tokens.")
        return thinking_server(lambda _: "5", 1500, "field")(request)

    assert texts(ask(respond, "word " * 1400, "1", "2")) == ["", "5", "5"]


def test_a_model_that_only_rambles_is_cut_off_and_gets_no_room_after_its_trial(ask, assistant):
    replies = ask(lambda _: completion("word " * 1024, "length", completion_tokens=1024))
    assert not any(reply.finished for reply in replies)
    assert [body["max_tokens"] for body in assistant.bodies] == [1024, 5120, 1024, 1024]


def test_content_in_parts_is_read_without_its_thinking(ask):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Perhaps 70."}]}
    parts = [thinking, {"type": "text", "text": "It is "}, {"type": "text", "text": "60."}]
    assert texts(ask(lambda _: completion(parts), "1")) == ["It is 60."]


@pytest.mark.parametrize("reason", ["abort", "error", "repetition", None])
def test_a_reply_that_the_server_broke_off_is_a_failed_request_and_sent_again(
    ask, tmp_path, reason
):
    broken = ask(lambda _: completion("The total is $12", reason), "1", series=Series(tmp_path))
    again = ask(lambda _: completion("120"), "1", series=Series(tmp_path))
    assert texts(broken + again) == [FAILED, "120"]


@pytest.mark.parametrize(
    "refusal",
    [
        (200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
        (400, {"error": {"code": "content_filter", "message": "The prompt was filtered."}}),
        error(403, "This model requires moderation. Your input was flagged."),
        error(403, "Blocked by company policy."),
    ],
)
@pytest.mark.parametrize("prompt", "12")
def test_one_moderated_prompt_is_one_refusal(ask, refusal, prompt):
    def respond(request):
        return refusal if request["messages"][0]["content"] == prompt else completion("5")

    assert texts(ask(respond)) == [REFUSED if n == prompt else "5" for n in "123"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error(403, "Your account has been flagged."), "account has been flagged"),
        ((422, {"detail": [{"input": "What is my credit balance?"}]}), r"balance\?.}]}\n"),
        (error(403, "Forbidden"), f"HTTP 403.*Set {KEY}"),
        ((200, {"error": {"code": 502, "message": "The provider is down"}}), "provider is down"),
        ((200, {"choices": [{"error": {"code": 402, "message": "Pay"}}]}), "no credit"),
    ],
)
def test_a_fault_of_every_request_stops_the_run_in_the_servers_own_words(ask, reply, cause):
    with pytest.raises(InputError, match=cause) as raised:
        ask(lambda _: reply)
    assert "/v1." not in str(raised.value)


@pytest.mark.parametrize("route", ["", "/chat/completions"])
def test_a_gateway_gets_its_query_and_header_which_no_message_repeats(
    ask, assistant, monkeypatch, route
):
    monkeypatch.setenv(HEADERS, json.dumps({"API-Key": SECRET}))
    (reply,) = ask(lambda _: completion(f"5, {SECRET}"), "1", suffix=f"{route}?api-version=1")
    with pytest.raises(InputError, match=f"Check {HEADERS}") as raised:
        ask(lambda _: error(401, f"{SECRET} has expired"))

    assert assistant.paths[0] == "/v1/chat/completions?api-version=1"
    assert assistant.headers[0]["api-key"] == SECRET and "authorization" not in assistant.headers[0]
    assert SECRET not in reply.text + str(raised.value)


def like_ollama(context):
    """Drop the oldest turns beyond the context, and put a plain text in the chat template."""

    def respond(request):
        turns = request.get("messages") or [{"content": request["prompt"]}]
        while len(turns) > 1 and words_in(turns) > context:
            turns = turns[1:]
        return completion("5", prompt_tokens=int(1.3 * words_in(turns)) + 5 * len(turns) + 3)

    return respond


def long_chat(*words):
    roles = ["user", "assistant"] * len(words)
    return Conversation(Message(role, "word " * n) for role, n in zip(roles, words, strict=False))


@pytest.mark.parametrize(("context", "turns"), [(50, (90, 5, 5)), (4096, (200, 4000, 10))])
def test_a_server_that_drops_early_turns_stops_the_run_and_no_reply_counts(
    ask, tmp_path, context, turns
):
    for _ in range(2):  # a second run must not find the reply saved, and go on
        with pytest.raises(InputError, match="drops a part of long prompts"):
            ask(like_ollama(context), "1", long_chat(*turns), series=Series(tmp_path))
    assert texts(ask(like_ollama(10_000), "1", long_chat(*turns))) == ["5", "5"]


def test_a_cut_prompt_is_noticed_beside_a_longer_one_that_fits(ask):
    with pytest.raises(InputError, match="drops a part of long prompts"):
        ask(like_ollama(100), "supercalifragilistic " * 90, long_chat(120, 5, 5))


@pytest.mark.parametrize(
    ("respond", "is_wrapped"),
    [
        (like_ollama(4096), True),
        (lambda request: completion("5", prompt_tokens=1 + len(request["prompt"].split())), False),
        (lambda _: completion("5", prompt_tokens=10), False),
    ],
)
def test_a_plain_text_that_the_server_puts_in_its_template_stops_the_run(
    assistant, respond, is_wrapped
):
    assistant.respond, model = respond, ServedModel(MODEL, assistant.url)
    try:
        said = model.generate([Generate("The total of these " * 9 + "is", 8)])[0].text
    except InputError as stopped:
        said = str(stopped)
    assert re.search("chat template. Give `--chat`" if is_wrapped else "^5$", said)
