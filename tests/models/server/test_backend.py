import json
import sys
import threading
from dataclasses import replace

import pytest

from langspan.data.generation import Decoding, Request, Response
from langspan.errors import InputError
from langspan.models import checkpoints
from langspan.models.backend import in_order
from langspan.models.opening import open_backend
from langspan.models.options import ModelOptions
from langspan.models.servers import connection
from langspan.models.servers.dialects import DIALECTS
from langspan.models.tokenizer import ChatTokenizer
from langspan.study.server import ServerSettings
from models.server import mock_server
from references import random_edit
from tiny import save_tiny_model

LIMIT = 9  # differs from the checks' limit, which tells the two kinds of request apart
SAMPLED = Decoding(LIMIT, temperature=0.6, top_p=0.95)
REQUESTS = [Request(f"Was ist {i} + 1?", seed=100 + i, label=f"de/{i}") for i in range(6)]


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """R1-style: the template writes a BOS and opens `<think>`, and the tokeniser would add another BOS."""
    return checkpoints.fetch(str(save_tiny_model(tmp_path_factory.mktemp("model"), "llama", layers=1)))


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.0)
    with mock_server.serving(mock_server.MockServer()) as server:
        yield server


@pytest.fixture
def run(mock, record, tmp_path):
    def run(requests=REQUESTS, decoding=SAMPLED, folder="progress", record=record, arms=None, **settings):
        settings = ServerSettings(**{"url": mock.url} | settings)
        with open_backend(record, thinking=None, server=settings) as backend:
            return in_order(backend.generate(requests, arms or {}, decoding, tmp_path / folder))

    return run


def asked(mock):
    return [body for body in mock.bodies if body["max_tokens"] == LIMIT]


def test_responses_follow_our_tokens_and_settings_and_none_of_the_servers_defaults(run, record):
    tokenizer = ChatTokenizer(ModelOptions(str(record["path"])))
    ours = {"temperature": 0.6, "top_p": 0.95, "top_k": 0, "repetition_penalty": 1.0, "max_tokens": LIMIT}
    for request, response in zip(REQUESTS, run(), strict=True):
        tokens = mock_server.tokens_for(
            ours | {"prompt": tokenizer.encode(request.prompt), "seed": request.seed}
        )
        assert response.token_ids == tuple(tokens)
        assert response.text == tokenizer.decode(tokens)
        assert response.truncated and response.reasoning_open and response.reasoning_tokens == LIMIT


def test_a_finished_response_keeps_its_reasoning_marks_and_loses_its_end_token(run, mock, record):
    raw = ChatTokenizer(ModelOptions(str(record["path"]))).raw
    tokens = raw.encode("a</think>b", add_special_tokens=False)

    def finish(request, reply):
        if request["max_tokens"] == LIMIT:
            reply["choices"][0] = {
                "text": "ab",
                "token_ids": [*tokens, raw.eos_token_id],
                "finish_reason": "stop",
            }

    mock.meddle = finish
    (response,) = run(REQUESTS[:1])
    assert (response.text, response.token_ids, response.truncated) == ("a</think>b", tuple(tokens), False)
    assert asked(mock)[0]["stop_token_ids"] == [raw.eos_token_id, raw.eos_token_id + 1]


def test_a_server_that_gives_only_text_has_its_reasoning_counted_from_that(run, mock):
    def finish(request, reply):
        if request["max_tokens"] == LIMIT:
            reply["choices"][0] = {"text": "abc</think>de", "finish_reason": "stop"}

    mock.meddle = finish
    assert run(REQUESTS[:1]) == [
        Response("abc</think>de", (), False, True, reasoning_tokens=4, reply_tokens=2)
    ]


def test_requests_are_in_flight_together(run, mock):
    together = threading.Barrier(3, timeout=30)

    def wait_for_the_others(request, reply):
        if request["max_tokens"] == LIMIT:
            together.wait()

    mock.meddle = wait_for_the_others
    assert len(run(concurrency=3, retries=0)) == 6


def test_identical_prompts_are_generated_once_only_when_greedy(run, mock):
    twins = [Request("Same", seed=1), Request("Same", seed=2)]
    first, second = run(twins, Decoding(LIMIT))
    assert first == second and len(asked(mock)) == 1
    first, second = run(twins)
    assert first != second


@pytest.mark.parametrize(
    ("field", "named"),
    [
        ("temperature", "temperature 0"),
        ("seed", "seed"),
        ("top_k", "top_k"),
        ("top_p", "top_p"),
        ("repetition_penalty", "the repetition penalty"),
    ],
)
def test_a_server_that_ignores_a_setting_is_refused_before_any_real_request(run, mock, field, named):
    mock.ignored = {field}
    with pytest.raises(InputError, match=f"ignores {named},"):
        run()
    assert not asked(mock)


@pytest.mark.parametrize(("forced", "named"), [({"temperature": 0}, "temperature"), ({"seed": 7}, "seed")])
def test_a_server_that_never_samples_or_always_uses_one_seed_is_refused(run, mock, forced, named):
    mock.forced = forced
    with pytest.raises(InputError, match=f"ignores {named},"):
        run()


@pytest.mark.parametrize(
    ("count", "change", "message"),
    [
        ("prompt_tokens", 1, "second BOS"),
        ("prompt_tokens", -5, "cuts prompts short"),
        ("completion_tokens", 1, "ignored max_tokens.*server.kind"),
        ("completion_tokens", -4, "cut the response at 5 of 9"),
    ],
)
def test_every_reply_is_checked_against_what_was_asked(run, mock, count, change, message):
    def miscount(request, reply):
        if request["seed"] == 104:
            reply["usage"][count] += change

    mock.meddle = miscount
    with pytest.raises(InputError, match=f"de/4.*{message}"):
        run()


def test_failures_in_transit_are_retried(run, mock):
    unbroken = run(folder="other")
    faults = [503, 429, "cut", "abort", "empty"]

    def fail(request, reply):
        fault = faults.pop() if faults and request["seed"] == 102 else None
        if fault == "abort":
            reply["choices"][0] |= {"finish_reason": "abort", "token_ids": [64]}
        if fault == "empty":
            reply["choices"][0] |= {"finish_reason": "stop", "token_ids": [], "text": ""}
            reply["usage"]["completion_tokens"] = 0
        return fault

    mock.meddle = fail
    assert run(retries=5) == unbroken and not faults


@pytest.mark.parametrize(
    ("status", "tries", "message"), [(500, 3, "de/0 in 3 tries"), (400, 1, "refused de/0")]
)
def test_a_lasting_failure_names_the_request(run, mock, status, tries, message):
    mock.meddle = lambda request, reply: status if request["max_tokens"] == LIMIT else None
    with pytest.raises(InputError, match=message):
        run(REQUESTS[:1], retries=2)
    assert len(asked(mock)) == tries


def test_a_retry_asks_only_for_what_is_missing(run, mock):
    unbroken = run(folder="other")
    mock.meddle = lambda request, reply: 400 if request["seed"] == 105 else None
    with pytest.raises(InputError):
        run(concurrency=1)
    mock.meddle, mock.bodies = lambda request, reply: None, []
    assert run() == unbroken
    assert [body["seed"] for body in asked(mock)] == [105]
    mock.bodies = []
    assert run() == unbroken and not mock.bodies


def test_progress_under_other_settings_is_not_reused(run, mock, record):
    changes = [
        {"decoding": replace(SAMPLED, top_k=20)},
        {"record": record | {"revision": "other"}},
        {"model": "other"},
        {"requests": [replace(request, seed=request.seed + 50) for request in REQUESTS]},
        {"requests": [replace(request, prompt=request.prompt + "!") for request in REQUESTS]},
    ]
    for change in changes:
        run()
        mock.bodies = []
        run(**change)
        assert len(asked(mock)) == len(REQUESTS), change


def test_edits_and_overlong_prompts_are_refused_before_the_server_is_asked(run, mock):
    with pytest.raises(InputError, match="cannot apply the edits of cell"):
        run([Request("Hi", arm="cell")], arms={"cell": {0: random_edit(64, 0)}})
    with pytest.raises(InputError, match=r"te/3.*8192"):
        run([Request("x" * 8190, label="te/3")])
    assert not mock.bodies


def test_the_api_key_comes_from_the_named_variable(run, mock, monkeypatch):
    with pytest.raises(InputError, match="MOCK_KEY, which is not set"):
        run(api_key_variable="MOCK_KEY")
    monkeypatch.setenv("MOCK_KEY", "made-up")
    run(api_key_variable="MOCK_KEY")
    assert set(mock.keys) == {"Bearer made-up"}


def test_a_server_that_the_job_starts_gives_the_same_responses(run):
    assert run(url=None, command=[sys.executable, mock_server.__file__, "{port}"], folder="other") == run()


def test_a_text_only_server_is_refused_if_it_would_drop_the_end_of_reasoning(run):
    with pytest.raises(InputError, match="reasoning would be scored as the answer"):
        run(kind="transformers")


@pytest.fixture
def plain_marks(tmp_path):
    """The R1-style checkpoint with `<think>` as an ordinary added token, as the real one has it."""
    folder = save_tiny_model(tmp_path / "plain", "llama", layers=1)
    core = json.loads((folder / "tokenizer.json").read_text())
    for token in core["added_tokens"]:
        token["special"] &= "think>" not in token["content"]
    (folder / "tokenizer.json").write_text(json.dumps(core))
    return folder


def text_call(folder):
    with open_backend(checkpoints.fetch(str(folder)), server=ServerSettings(kind="transformers")) as backend:
        return backend.call(Request("Hi", label="en/0"), SAMPLED)


def test_text_for_a_server_that_tokenises_ends_up_with_exactly_one_bos(plain_marks):
    chat = ChatTokenizer(ModelOptions(str(plain_marks)))
    body = DIALECTS["transformers"](text_call(plain_marks))
    assert chat.raw.encode(chat.render("Hi")).count(chat.raw.bos_token_id) == 2
    assert chat.raw.encode(body["prompt"]) == chat.encode("Hi")


def test_a_bos_that_the_template_lacks_cannot_go_to_a_server_that_tokenises(plain_marks):
    (plain_marks / "chat_template.jinja").write_text("Q: {{ messages[0]['content'] }}")
    with pytest.raises(InputError, match="would add special tokens to en/0"):
        text_call(plain_marks)
