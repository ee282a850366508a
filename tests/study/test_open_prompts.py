"""Open prompts are sent as they are, unless the config asks for the cue."""

import pytest

from langspan import InputError
from langspan.bookkeeping.planned import PlannedInputs
from langspan.config import load_study
from langspan.methods.experiment import methods
from langspan.study.arms.arm import arm_request


def study_of(corpus, **settings):
    return load_study(
        {
            "study": "open",
            "languages": ["de", "en"],
            "corpora": {"fit": {"source": "demo-fit"}, "eval": {"source": "demo-eval"} | corpus},
            "reader": {"url": "http://127.0.0.1:9/v1", "model": "judge"},  # never asked
            "models": {"base": {"path": "org/model"}},
            "methods": {"languages": ["de"], "arms": {"told": {"system": "Be brief."}}} | settings,
        }
    )


def sent(study, results):
    """The baseline's first prompt, and that problem in each language."""
    inputs, job = PlannedInputs(study, results), methods(study).groups[0]
    prompts = inputs.prompts(job.words)
    request = arm_request(job.compared["baseline"], prompts, "de", 0, job.examples)
    return request.prompt, {code: own[0] for code, own in prompts.problems.items()}


@pytest.mark.parametrize("task", ["none", "judged"])
def test_an_open_prompt_is_sent_as_it_is_and_the_cue_brings_the_old_one_back(task, tmp_path):
    prompt, problem = sent(study_of({"task": task}), tmp_path)
    assert prompt == problem["de"]
    prompt, _ = sent(study_of({"task": task}, condition="crosslingual-en"), tmp_path)
    assert prompt == f"Give your final answer and its explanation in German.\n\n{problem['en']}"
    cued, _ = sent(study_of({"task": task, "cue": True}), tmp_path)
    assert cued == sent(study_of({}), tmp_path)[0] and cued.endswith(f"\n\n{problem['de']}\nAntwort:")


def test_a_condition_with_nothing_to_change_is_left_out_or_refused():
    assert study_of({"task": "none"}).conditions.runs["base"].conditions == ["translate_test", "instruction"]
    assert study_of({"task": "none"}, condition="switch-en", examples=1).methods.condition == "switch-en"
    with pytest.raises(
        InputError, match=r"methods\.condition: switch-en changes only .* `corpora\.eval\.cue"
    ):
        study_of({"task": "none"}, condition="switch-en")


def test_open_prompts_have_no_vote():
    with pytest.raises(InputError, match=r"methods\.combine: open prompts"):
        study_of({"task": "none"}, temperature=1, samples=3, combine="majority")
