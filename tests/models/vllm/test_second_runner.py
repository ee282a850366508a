"""The model runner that a GPU takes, in one start and few steps: on a CPU it runs under Triton's interpreter.

`make test-vllm` runs all of `test_one_start.py` on it too.
"""

from dataclasses import replace

import pytest

import langspan
from langspan.data.generation import Decoding, Script
from langspan.models.core.script_mask import script_mask
from langspan.models.core.work import Job, TokenRequest, checked_arm
from models.vllm.inside_vllm import WIDTH, arms, save_model, vllm_session
from tiny import save_tiny_adapter


def outputs(session, job, requests):
    requests = [replace(request, output=list(request.output)) for request in requests]
    list(session.steps(job, requests))
    return [request.output for request in requests]


@pytest.mark.usefixtures("vllm")
def test_edits_adapters_a_mask_and_seeds_through_chunks_preemption_and_resuming(tmp_path):
    folder = save_model(tmp_path / "model")
    first, second = (save_tiny_adapter(tmp_path / f"adapter-{seed}", folder, seed) for seed in (0, 1))
    plain = langspan.Model(folder, device="cpu", engine="plain")._session
    tokenizer = plain.tokenizer
    thai = script_mask(Script(("Thai",)), tokenizer.spellings(), tokenizer.control_tokens())
    kinds = [(name, None) for name in ("baseline", "prefill", "decode", "mixed phases")]
    kinds += [("baseline", first), ("prefill", second)]
    swept = sorted(checked_arm(name, arms()[name], plain.layers, WIDTH, adapter) for name, adapter in kinds)
    job = Job([tuple(range(60, 90))], swept, Decoding(8), frozenset(), mask=thai)
    requests = [TokenRequest(0, arm, 0) for arm in range(len(swept))]
    expected = outputs(plain, job, requests)
    assert len(set(map(tuple, expected))) == len(swept)
    assert expected != outputs(plain, replace(job, mask=None), requests)

    # Each response outgrows its first block of 32 tokens, and there are not two blocks for each.
    options = {"batch_tokens": 6 * 32, "max_num_batched_tokens": 48, "max_num_seqs": 8}
    with vllm_session(folder, runner=2, **options) as session:
        assert outputs(session, job, requests) == expected
        assert session.started["runner"] == 2 and session.last_job["preemptions"] > 0

        sampled = replace(job, decoding=Decoding(6, temperature=2.0, top_p=0.95, top_k=20))
        seeded = [TokenRequest(0, 1, seed) for seed in (1, 2)]
        one, other = outputs(session, sampled, seeded)
        assert one != other
        assert outputs(session, sampled, [replace(seeded[1], output=other[:2])]) == [other]
