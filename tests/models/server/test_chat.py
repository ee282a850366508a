"""A chat API as a model, against a mock on loopback. tests/models/vllm has a real server."""

import html
import json
import subprocess
import sys
from itertools import count
from urllib.parse import quote

import pytest
from pydantic import ValidationError

from langspan.data.generation import Decoding, Request, Response
from langspan.errors import InputError
from langspan.models.backend import in_order
from langspan.models.opening import open_backend
from langspan.models.servers import connection
from langspan.models.servers.chat import chat_record
from langspan.models.servers.chat_client import ChatClient
from langspan.study.server import ServerSettings
from models.server.mock_chat import chat_server
from references import random_edit

GREEDY, SAMPLED = Decoding(100), Decoding(100, temperature=0.6, top_p=0.95, top_k=20)
OFF = {"repetition_penalty": 1, "skip_special_tokens": False, "spaces_between_special_tokens": False}
REQUESTS = [Request(f"Was ist {i} + 1?", seed=i, label=f"de/{i}") for i in range(4)]


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.0)
    with chat_server() as server:
        yield server


def settings_for(mock, **settings):
    return ServerSettings(**{"kind": "chat", "url": mock.url, "model": "its-name"} | settings)


@pytest.fixture
def run(mock, tmp_path):
    record = chat_record(settings_for(mock))

    def run(requests=REQUESTS, decoding=GREEDY, arms=None, **settings):
        del mock.bodies[:], mock.times[:]
        with open_backend(record, thinking=None, server=settings_for(mock, **settings)) as backend:
            return in_order(backend.generate(requests, arms or {}, decoding, tmp_path))

    return run


def test_it_sends_the_messages_and_settings_and_equal_requests_once(run, mock):
    requests = [Request("Q", system="Auf Deutsch."), Request("Q"), Request("Q", seed=1)]
    assert [r.text for r in run(requests)] == ["Auf Deutsch. | Q", "Q", "Q"]
    plain = {"model": "its-name", "messages": [{"role": "user", "content": "Q"}]} | OFF
    assert len(mock.bodies) == 2
    assert plain | {"max_tokens": 100, "temperature": 0} in mock.bodies
    extra = {"top_p": None, "reasoning_effort": "low"}
    run(requests[2:], SAMPLED, limit_field="max_completion_tokens", extra_body=extra)
    sampled = {"max_completion_tokens": 100, "temperature": 0.6, "top_k": 20, "min_p": 0, "seed": 1}
    assert mock.bodies == [plain | sampled | {"reasoning_effort": "low"}]


@pytest.mark.parametrize(
    ("message", "reason", "usage", "expected"),
    [
        ({"content": "4"}, "stop", {}, Response("4", (), False, False, 0, 5)),
        ({"content": ""}, "stop", {}, Response("", (), False, False, 0, 5)),
        ({"reasoning_content": "a", "content": "4"}, "stop", {}, Response("<think>a</think>4", (), False)),
        (
            {"reasoning": "a", "content": "4"},
            "stop",
            {"completion_tokens_details": {"reasoning_tokens": 3}},
            Response("<think>a</think>4", (), False, False, 3, 2),
        ),
        (
            {"reasoning": "a", "content": None},
            "length",
            {"total_tokens": 107},
            Response("<think>a", (), True),
        ),
        ({"content": "<think>a</think>4"}, "stop", {}, Response("<think>a</think>4", (), False)),
    ],
)
def test_it_reads_the_reasoning_and_the_finish_reason(run, mock, message, reason, usage, expected):
    def meddle(request, reply):
        reply["choices"] = [{"message": message, "finish_reason": reason}]
        reply["usage"] |= usage

    mock.meddle = meddle
    assert run(REQUESTS[:1]) == [expected]


def choice(**fields):
    return lambda request, reply: reply["choices"][0].update(fields)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda *_: 500, "in 3 tries: HTTP 500"),
        (lambda *_: 429, "in 3 tries: HTTP 429"),
        (lambda *_: 400, r"refused de/0 \(HTTP 400\)"),
        (lambda request, reply: reply.pop("choices") and None, "the reply's choices"),
        (choice(finish_reason="abort"), "finish_reason is 'abort'"),
        (choice(finish_reason=None), "finish_reason is None"),
        (choice(finish_reason="length"), "cut the response at 5 of 100 tokens"),
        (lambda request, reply: reply["usage"].update(completion_tokens=300), "ignored max_tokens=100"),
        (lambda request, reply: reply.update(model="newer"), "changed its model during this run"),
    ],
)
def test_a_failed_request_stops_the_job_and_is_asked_again_later(run, mock, fault, message):
    mock.meddle = fault
    with pytest.raises(InputError, match=message):
        run(REQUESTS[:1], retries=2)
    mock.meddle = lambda *_: None
    assert [r.text for r in run(REQUESTS[:1])] == [REQUESTS[0].prompt]


def test_a_retry_asks_only_for_what_is_missing(run, mock):
    run(REQUESTS[:3])
    assert [r.text for r in run()] == [request.prompt for request in REQUESTS]
    assert len(mock.bodies) == 1


def test_it_waits_as_long_as_retry_after_says(run, mock):
    tries = count()
    mock.retry_after, mock.meddle = "1", lambda *_: None if next(tries) else 429
    assert len(run(REQUESTS[:2], concurrency=1)) == 2
    assert mock.times[1] - mock.times[0] >= 1
    mock.retry_after, mock.meddle = "Fri, 31 Dec 2100 23:59:59 GMT", lambda *_: 503
    with pytest.raises(InputError, match=r"asks for a pause of \d+ s"):
        run()


def test_a_rate_limit_costs_no_try_while_other_requests_get_through(mock):
    client = ChatClient(settings_for(mock, retries=1))

    def limit(request, reply):
        if request["messages"][0]["content"] == "limited" and len(mock.bodies) < 8:
            client.complete((("user", "other"),), GREEDY, 0, "other")
            return 429

    mock.meddle = limit
    assert client.complete((("user", "limited"),), GREEDY, 0, "limited").text == "limited"
    assert len(mock.bodies) == 9


def test_a_job_that_has_stopped_tries_nothing_again(mock):
    client = ChatClient(settings_for(mock))
    mock.meddle = lambda *_: client.close() or 500
    with pytest.raises(InputError, match="has stopped"):
        client.complete((("user", "Q"),), GREEDY, 0, "de/0")
    assert len(mock.bodies) == 1


def test_the_key_comes_from_the_environment_and_is_written_nowhere(run, mock, tmp_path, monkeypatch, caplog):
    with pytest.raises(InputError, match="names MY_KEY, which is not set"):
        run(api_key_variable="MY_KEY")
    monkeypatch.setenv("MY_KEY", "made-up-key\n")
    run(REQUESTS[:1], api_key_variable="MY_KEY")
    assert mock.keys[-1] == "Bearer made-up-key"
    written = [repr(chat_record(settings_for(mock, api_key_variable="MY_KEY")))]
    for status in (401, 500):
        mock.meddle = lambda request, reply, status=status: reply.update(choices="made-up-key") or status
        with pytest.raises(InputError, match=r"\[the key\]") as error:
            run(api_key_variable="MY_KEY", retries=1)
        written.append(str(error.value))
    written += [caplog.text, *(file.read_text() for file in tmp_path.rglob("*.json"))]
    assert not [text for text in written if "made-up-key" in text]


KEY = 'made/up+key"=<x>'


@pytest.mark.parametrize(
    "echo",
    [
        KEY,  # the mock escapes each of these for JSON once more
        json.dumps(KEY).replace("/", "\\/"),
        "".join(f"\\u{ord(character):04X}" for character in KEY),
        quote(quote(KEY, safe="")),
        html.escape(KEY),
        "x" * 470 + KEY,  # where a message is cut short
    ],
)
@pytest.mark.parametrize("status", [200, 401, 500])
def test_an_escaped_key_is_masked_too(run, mock, monkeypatch, caplog, echo, status):
    monkeypatch.setenv("MY_KEY", KEY)
    mock.meddle = lambda request, reply: reply.clear() or reply.update(choices=echo) or status
    with pytest.raises(InputError) as error:
        run(REQUESTS[:1], api_key_variable="MY_KEY", retries=1)
    said = str(error.value) + caplog.text
    assert "made" not in said and "u006D" not in said
    assert "[the key]" in said or echo.startswith("x")


def refusing(message, when=lambda request: True):
    def meddle(request, reply):
        if when(request):
            reply.clear()
            reply["error"] = {"message": message}
            return 400

    return meddle


def nothing(request, reply):
    reply["choices"][0]["message"], reply["usage"] = {"content": ""}, {"completion_tokens": 0}


@pytest.mark.parametrize(
    "fault",
    [
        nothing,
        choice(message={"content": None}),
        choice(message=None),
        lambda _, reply: reply.update(choices=[]),
    ],
)
def test_a_reply_with_nothing_in_it_is_retried_then_missing_and_asked_again_later(run, mock, fault):
    mock.meddle = fault
    assert run(REQUESTS[:1], retries=2) == [Response("", (), False, missing="null")]
    assert len(mock.bodies) == 3
    tries = count()
    mock.meddle = lambda *both: None if next(tries) else fault(*both)
    assert [r.text for r in run(REQUESTS[:1])] == [REQUESTS[0].prompt]


@pytest.mark.parametrize(
    "fault",
    [
        choice(finish_reason="content_filter"),
        choice(finish_reason="content_filter: PROHIBITED_CONTENT", message=None),
        refusing("The response was filtered due to the prompt triggering our content management policy."),
    ],
)
def test_a_filtered_problem_is_missing_and_the_others_are_answered(run, mock, fault):
    mock.meddle = lambda request, reply: fault(request, reply) if "0" in str(request["messages"]) else None
    first, *others = run()
    assert first == Response("", (), False, missing="filtered") and len(mock.bodies) == 4
    assert [(r.text, r.missing) for r in others] == [(request.prompt, None) for request in REQUESTS[1:]]


@pytest.mark.parametrize("ended", [REQUESTS[1:], []], ids=["told by the others", "told by a greeting"])
@pytest.mark.parametrize(
    ("whole", "opened"), [("Hm.</think>4", True), ("<think>Hm.</think>4", False), ("4", False)]
)
def test_a_cut_response_is_reasoning_if_the_servers_template_opens_it(run, mock, ended, whole, opened):
    def cut_the_first(request, reply):
        if request["messages"][0]["content"] == REQUESTS[0].prompt:
            reply["choices"] = [{"message": {"content": "So 4. But"}, "finish_reason": "length"}]
            reply["usage"] = {"completion_tokens": 100}

    mock.answer, mock.meddle = lambda _: {"content": whole}, cut_the_first
    tokens = (100, 0) if opened else (0, 100)
    assert run([REQUESTS[0], *ended])[0] == Response("So 4. But", (), True, opened, *tokens)


@pytest.mark.parametrize("kept", [400, 202], ids=["the context", "half of it"])
def test_a_prompt_that_the_server_cut_stops_the_job(run, mock, kept):
    def count_words(request, reply):
        words = len(request["messages"][0]["content"].split())
        reply["usage"] = {"prompt_tokens": words if words <= 400 else kept, "completion_tokens": 5}

    mock.meddle = count_words
    assert len(run([Request("ఒక " * words) for words in (150, 202, 390)])) == 3
    for _ in range(2):  # its reply is not saved
        with pytest.raises(InputError, match=f"te/0, cut the prompt to {kept} tokens"):
            run([Request("ఒక " * 410, label="te/0")])


STANDARD = {"model", "messages", "max_tokens", "max_completion_tokens", "temperature", "top_p", "seed"}
HOT = Decoding(100, temperature=1.0)


def only(known, message="Unrecognized request argument supplied: {}"):
    def meddle(request, reply):
        if unknown := sorted(request.keys() - known):
            return refusing(message.format(unknown[0]))(request, reply)

    return meddle


CLAUDE = refusing(
    "`temperature` and `top_p` cannot both be specified for this model.", lambda request: "top_p" in request
)
NO_MAX_TOKENS = "Unsupported parameter: '{}'. Use 'max_completion_tokens' instead."


@pytest.mark.parametrize(
    ("api", "decoding", "kept"),
    [
        (CLAUDE, GREEDY, {"temperature", "repetition_penalty"}),
        (CLAUDE, HOT, {"temperature", "seed", "repetition_penalty"}),
        (only(STANDARD - {"seed"}, 'Unknown name "{}": Cannot find field.'), HOT, {"temperature", "top_p"}),
        (only(STANDARD - {"max_tokens"}, NO_MAX_TOKENS), HOT, {"max_completion_tokens", "seed"}),
        (only(STANDARD | {"repetition_penalty"}), GREEDY, {"repetition_penalty"}),
        (only(STANDARD, "Bad request."), GREEDY, {"temperature", "max_tokens"}),
    ],
)
def test_a_refused_field_that_changes_no_result_is_left_out_once_and_for_all(run, mock, api, decoding, kept):
    mock.meddle = api
    assert chat_record(settings_for(mock))["served"]["answers_as"] == "its-name"
    assert [r.text for r in run(decoding=decoding, concurrency=1)] == [r.prompt for r in REQUESTS]
    assert [body["messages"][0]["content"] for body in mock.bodies[-4:]] == [r.prompt for r in REQUESTS]
    assert kept <= mock.bodies[-1].keys()


@pytest.mark.parametrize(
    ("api", "field"),
    [
        (CLAUDE, "top_p"),
        (only(STANDARD), "top_k"),
        (only({*STANDARD, "top_k"} - {"temperature"}), "temperature"),
    ],
)
def test_a_refused_field_that_shapes_the_result_names_the_setting_that_mends_it(
    run, mock, caplog, api, field
):
    mock.meddle = api
    with pytest.raises(InputError, match=f"server.extra_body: {{{field}: null}}"):
        run(REQUESTS[:1], SAMPLED)
    assert len(run(REQUESTS[:1], SAMPLED, extra_body={field: None})) == 1
    assert ("without repetition_penalty" in caplog.text) == (api is not CLAUDE)


def test_a_later_refusal_takes_no_field_from_the_job(run, mock):
    mock.meddle = refusing(
        "Too long.", lambda request: "1 + 1" in str(request) and OFF.keys() <= request.keys()
    )
    with pytest.raises(InputError, match="refused de/1"):
        run(concurrency=1)


REACHED = "Could not finish the message because max_tokens or model output limit was reached."


@pytest.mark.parametrize("message", [REACHED, "`max_tokens` must be greater than `thinking.budget_tokens`."])
def test_the_greeting_gets_the_tokens_that_a_thinking_model_needs(mock, message):
    record = chat_record(settings_for(mock))
    mock.meddle = refusing(message, lambda request: request["max_tokens"] <= 10000)
    assert chat_record(settings_for(mock)) == record


def test_a_limit_that_is_reported_as_an_error_is_a_truncated_response(run, mock):
    mock.meddle = refusing(REACHED)
    assert run(REQUESTS[:1]) == [Response("", (), True)]


def test_models_may_be_listed_as_a_bare_array(mock):
    record, mock.bare = chat_record(settings_for(mock)), True
    assert chat_record(settings_for(mock)) == record and record["served"]["root"] == "/models/first"


def test_azure_gets_its_version_and_its_header(mock, monkeypatch):
    monkeypatch.setenv("MY_KEY", "made-up")
    mock.prefix, mock.query = "/v1/deployments/d", "?api-version=2024-10-21"
    with pytest.raises(InputError, match="api-version"):
        chat_record(settings_for(mock, url=f"{mock.url}/deployments/d", api_key_variable="MY_KEY"))
    for path in ("", "/chat/completions"):
        chat_record(
            settings_for(mock, url=f"{mock.url}/deployments/d{path}{mock.query}", api_key_variable="MY_KEY")
        )
    assert mock.azure_keys == [None, "made-up", "made-up"]


def test_an_edit_is_refused_before_anything_is_asked(run, mock):
    with pytest.raises(InputError, match="cannot apply the edits of steered"):
        run([*REQUESTS, Request("Q", "steered")], arms={"steered": {0: random_edit(8, 0)}})
    assert mock.bodies == []


def test_the_revision_follows_what_is_served_and_not_where(run, mock):
    def revision(**settings):
        return chat_record(settings_for(mock, **settings))["revision"]

    seen = [revision()]
    mock.listing[0]["created"], mock.prefix = 1234, "/v1beta/openai"
    assert revision(url=mock.url + "beta/openai/", concurrency=1) == seen[0]
    mock.prefix = "/v1"
    seen += [revision(extra_body={"reasoning_effort": "low"}), revision(extra_body={"temperature": None})]
    mock.listing[0]["root"] = "/models/second"
    with pytest.raises(InputError, match="root was '/models/first', and is '/models/second'"):
        run()
    seen.append(revision())
    mock.listing = None
    seen.append(revision())
    mock.answers_as = "its-name-2027-01-01"
    assert len({*seen, revision()}) == 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": None}, "needs its `url`, and the `model`'s name"),
        ({"url": "http://127.0.0.1:1/v1?key=secret"}, "only `api-version`"),
        ({"extra_body": {"temperature": 1}}, "cannot set `temperature`"),
        ({"extra_body": {"max_tokens": None}}, "cannot set `max_tokens`"),
        ({"kind": "vllm", "extra_body": {"a": 1}}, "only with `kind: chat`"),
    ],
)
def test_settings_that_contradict_the_study_are_refused(mock, settings, message):
    with pytest.raises(ValidationError, match=message):
        settings_for(mock, **settings)


def test_it_loads_no_model_library():
    code = (
        "import sys, langspan.models.opening, langspan.models.servers.chat; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
