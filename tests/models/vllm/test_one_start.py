"""One start of vLLM with little of everything, so that chunked prefill, preemption and turns all happen."""

from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from scipy.stats import chi2_contingency

import langspan
from langspan.data.generation import Decoding, Prefix, Request, Script
from langspan.edit import function_edit
from langspan.errors import InputError
from langspan.models.backend import in_order
from langspan.models.core.script_mask import BANNED, START
from langspan.models.core.work import Job, TokenRequest, checked_arm
from langspan.models.engines.vllm import slots
from models.vllm.inside_vllm import (
    PROMPTS,
    WIDTH,
    answers,
    arms,
    assert_as_in_transformers,
    requests_for,
    save_model,
    vllm_session,
)
from references import random_edit

pytestmark = pytest.mark.usefixtures("vllm")
CHUNK, KV_TOKENS, COLUMNS = 64, 640, 16
SAMPLED = Decoding(12, temperature=1.0, top_p=0.95, top_k=20)


@pytest.fixture(
    scope="module", params=[None, pytest.param(2, marks=pytest.mark.many_starts, id="second runner")]
)
def session(vllm, tmp_path_factory, request):
    """Its checkpoint asks for sampling and a penalty, which must have no effect."""
    asks = {"do_sample": True, "temperature": 2.0, "repetition_penalty": 5.0}
    folder = save_model(tmp_path_factory.mktemp("model"), generation=asks)
    options = {"max_num_batched_tokens": CHUNK, "max_num_seqs": 16, "enforce_eager": True}
    with vllm_session(folder, batch_tokens=KV_TOKENS, runner=request.param, **options) as started:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(slots, "SPARSE_COLUMNS", COLUMNS)
            started.start(list(arms().values()))
        yield started


@pytest.fixture(autouse=True)
def _never_starts_again(session, monkeypatch):
    monkeypatch.setattr(session, "_launch", lambda *_: pytest.fail("vLLM was started again"))


def test_the_start_was_proven(session):
    assert len(session.proof_errors) == 3
    assert 0 < max(session.proof_errors) < 1e-3
    assert session.ran_on()["engine"] == "vllm"


def test_arms_take_turns_through_chunked_prefill_and_preemption(session):
    assert min(len(session.tokenizer.encode(prompt)) for prompt in PROMPTS) > 2 * CHUNK
    assert sum(map(slots.slot_columns, arms().values())) > COLUMNS
    assert_as_in_transformers(session, arms(), decoding=Decoding(40))
    assert session.last_job["preemptions"] > 0
    assert 1 < session.last_job["most_arms"] < len(arms())


def test_a_script_and_a_prefix_give_the_responses_of_our_engine_and_neurons_are_refused(session):
    kinds = [{}, {"script": Script(("Thai",))}, {"prefix": Prefix("Решим.")}]
    requests = [Request(prompt, **kind) for kind in kinds for prompt in PROMPTS]
    ours = langspan.Model(session.options.path, device="cpu")._session
    expected = in_order(ours.generate(requests, {}, Decoding(40), None))
    assert answers(session, requests, {}, Decoding(40)) == expected and len(set(expected)) == len(requests)
    with pytest.raises(InputError, match="cannot run in vLLM: an arm sets MLP neurons"):
        answers(session, [Request("Q", neurons=((0, 0, 1.0),))], {})


def test_a_reused_slot_meets_nothing_of_the_arm_before(session):
    for seed, block in ((5, 0), (6, 1)):
        swept = {"baseline": {}, "same name": {block: random_edit(WIDTH, seed, rank=COLUMNS)}}
        assert_as_in_transformers(session, swept, PROMPTS[:1])


def test_a_response_is_not_cached_as_the_start_of_a_longer_prompt(session):
    """The longer prompt is the shorter one and its response, whose tokens the edit must then act on."""
    edits = arms()["prefill"]
    arm = checked_arm("prefill", edits, session.layers, WIDTH)
    short = tuple(session.tokenizer.encode(PROMPTS[1]))

    def outputs(model, prompts):
        requests = [TokenRequest(i, 0, 0) for i in range(len(prompts))]
        list(model.steps(Job(prompts, [arm], Decoding(70), frozenset(), max_rows=1), requests))
        return [request.output for request in requests]

    plain = langspan.Model(session.options.path, device="cpu", engine="plain")._session
    prompts = [short, short + tuple(outputs(plain, [short])[0])]
    assert outputs(session, prompts) == outputs(plain, prompts)


def test_a_sample_depends_on_its_seed_and_not_on_its_batch(session):
    requests = [Request(PROMPTS[0], "vector", seed) for seed in range(4)]
    together = answers(session, requests, arms(), SAMPLED)
    assert len(set(together)) == len(requests)
    assert answers(session, requests[::-1], arms(), SAMPLED, max_rows=1) == together[::-1]
    narrow = Decoding(12, temperature=1.0, top_k=1)
    assert answers(session, requests, arms(), narrow) == answers(session, requests, arms())


def test_samples_have_the_plain_engines_distribution_over_seeds_and_positions(session):
    """Three draws between two tokens. A stream that repeats at each position would favour runs of one."""
    two_tokens = np.full((1, session.tokenizer.config.vocab_size), BANNED)
    two_tokens[START, [40, 41]] = START
    arm = checked_arm("baseline", {}, session.layers, WIDTH)
    job = Job([(50, 51)], [arm], Decoding(3, temperature=2.0), frozenset(), mask=two_tokens)
    counts = []
    for model in (session, langspan.Model(session.options.path, device="cpu", engine="plain")._session):
        requests = [TokenRequest(0, 0, seed) for seed in range(160)]
        list(model.steps(job, requests))
        counts.append(Counter(tuple(request.output) for request in requests))
    table = [[own[tokens] for tokens in counts[0] | counts[1]] for own in counts]
    assert len(counts[0]) > 4 and chi2_contingency(table).pvalue > 0.01


@pytest.mark.parametrize("decoding", [Decoding(12), SAMPLED], ids=["greedy", "sampled"])
def test_unfinished_responses_go_on_from_their_saved_tokens(session, decoding, tmp_path, monkeypatch):
    requests, steps, counts = requests_for(arms(), PROMPTS[:1]), session.steps, []
    whole = answers(session, requests, arms(), decoding)

    def killed(job, queue):
        """Leaves what a job would have saved after five tokens."""
        list(steps(job, queue))
        for request in queue:
            request.output, request.finished = request.output[:5], False
        yield []

    def counted(job, queue):
        counts.extend(len(request.output) for request in queue)
        yield from steps(job, queue)

    monkeypatch.setattr(session, "steps", killed)
    with closing(session.generate(requests, arms(), decoding, tmp_path)) as unfinished:
        assert list(unfinished) == []
    monkeypatch.setattr(session, "steps", counted)
    assert answers(session, requests, arms(), decoding, tmp_path) == whole
    assert max(counts) == 5


def test_what_cannot_run_is_refused(session):
    with pytest.raises(InputError, match="cannot run in vLLM: an edit is a Python function"):
        answers(session, [Request("Q", "own")], {"own": {0: function_edit(lambda h: h)}})
    with pytest.raises(InputError, match=r"may reach \d+ tokens, and vLLM has memory for"):
        answers(session, [Request("Q")], {}, Decoding(KV_TOKENS))


def test_logits_that_are_not_finite_stop_the_job(session):
    """It ends vLLM, so it comes last."""
    overflowing = {"huge": {0: langspan.shift([1e38] * WIDTH).scaled(3), 1: langspan.shift([1e38] * WIDTH)}}
    with pytest.raises(InputError, match=r"(?s)first exception.*NaN"):
        answers(session, [Request("Q", "huge")], overflowing)
