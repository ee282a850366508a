"""A real `vllm serve`, as a completions server and as a chat API, with langspan's engine as the reference."""

import json

import pytest

import langspan
from langspan.data.generation import Decoding, Request
from langspan.errors import InputError
from langspan.models import checkpoints
from langspan.models.backend import in_order
from langspan.models.opening import open_backend
from langspan.models.servers.chat import chat_record
from langspan.models.servers.launch import COMMANDS, running_server
from langspan.study.server import ServerSettings
from models.vllm.inside_vllm import GREEDY, PROMPTS, save_model

pytestmark = [pytest.mark.many_starts, pytest.mark.usefixtures("vllm")]
REQUESTS = [Request(PROMPTS[1]), Request(PROMPTS[1], system="Antworte auf Deutsch."), Request("Say hello.")]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The model's folder, the server's address, and what the responses must be."""
    folder = save_model(tmp_path_factory.mktemp("model"))
    expected = langspan.Model(folder, device="cpu").generate(
        [request.messages for request in REQUESTS], max_new_tokens=GREEDY.max_new_tokens
    )
    defaults = folder / "generation_config.json"
    defaults.write_text(json.dumps(json.loads(defaults.read_text()) | {"repetition_penalty": 0.1}))
    with pytest.MonkeyPatch.context() as patch:
        usual = COMMANDS["vllm"]  # a user's server takes its defaults from the checkpoint
        patch.setitem(COMMANDS, "vllm", (*usual[:-1], "auto"))
        for name, value in {"KVCACHE_SPACE": "1", "OMP_THREADS_BIND": "nobind", "CI_ENV": "1"}.items():
            patch.setenv(f"VLLM_CPU_{name}", value)  # the last saves compiling
        with running_server(
            ServerSettings(), folder, tmp_path_factory.mktemp("log") / "log", "float32"
        ) as url:
            yield folder, url, [(response.text, response.truncated) for response in expected]


def texts(record, settings, decoding=GREEDY, requests=REQUESTS):
    with open_backend(record, thinking=None, server=settings) as backend:
        return [(r.text, r.truncated) for r in in_order(backend.generate(requests, {}, decoding, None))]


def test_completions(served):
    folder, url, expected = served
    assert texts(checkpoints.fetch(str(folder)), ServerSettings(url=url)) == expected


def test_chat(served):
    folder, url, expected = served
    settings = ServerSettings(kind="chat", url=f"{url}/v1", model=str(folder))
    record = chat_record(settings)
    assert record["served"]["root"] == str(folder) and chat_record(settings) == record
    expected = [(text.rstrip("\ufffd"), cut) for text, cut in expected]  # it holds back a begun character
    assert texts(record, settings) == expected
    assert texts(record, settings.model_copy(update={"extra_body": {"repetition_penalty": None}})) != expected
    sampled = Decoding(12, temperature=1.0, top_p=0.95, top_k=20)
    assert texts(record, settings, sampled) == texts(record, settings, sampled) != expected
    with pytest.raises(InputError, match=r"refused Long \(HTTP 400\)"):
        texts(record, settings, requests=[Request("word " * 400, label="Long")])
    with pytest.raises(InputError, match=r"HTTP 404"):
        chat_record(settings.model_copy(update={"model": "another"}))
