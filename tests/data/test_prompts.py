import json

import pytest

from langspan.config import load_study
from langspan.corpora import load_corpus, load_examples
from langspan.data.prompts import Prompts
from langspan.stages.inputs import Inputs

PROMPTS = Prompts(
    {"de": ["D0", "D1"], "zh": ["Z0", "Z1"]},
    {"de": [("dq1", "da1"), ("dq2", "da2")], "zh": [("zq1", "za1"), ("zq2", "za2")]},
    {"de": {"name": "German", "keyword": "Antwort"}, "zh": {"name": "Chinese", "keyword": "答案"}},
)


@pytest.mark.parametrize(
    ("condition", "examples", "expected"),
    [
        ("native", 0, "D1\nAntwort:"),
        ("native", 2, "dq1\nda1\n\ndq2\nda2\n\nD1\nAntwort:"),
        ("switch-zh", 1, "zq1\nza1\n\nD1\n答案:"),
        ("translate_test-zh", 1, "zq1\nza1\n\nZ1\n答案:"),
        ("cue-zh", 1, "zq1\nza1\n\nD1\nAntwort:"),
        (
            "instruction-zh",
            1,
            "Give your final answer and its explanation in German.\n\nzq1\nza1\n\nD1\n答案:",
        ),
    ],
)
def test_each_condition(condition, examples, expected):
    assert PROMPTS.prompt(condition, "de", 1, examples) == expected


def test_a_real_prompt_holds_eight_whole_examples(shared_data):
    study, folder = load_study({"preset": "paper"}), str(shared_data / "mgsm")
    corpus = load_corpus(folder, study.languages, 250, "first", answered=True)
    inputs = Inputs(study.results)
    inputs.rows = {"eval": corpus, "examples": load_examples(folder, study.languages)}.get
    prompts = inputs.prompts(study.words(study.languages))
    worked = json.loads((shared_data / "mgsm" / "exemplars.json").read_bytes())
    for language in study.languages:
        prompt = prompts.prompt("native", language, 0, study.grid.examples)
        assert [f"{e['q']}\n{e['a']}\n\n" in prompt for e in worked[language].values()] == [True] * 8
