"""The manual's examples in the real TRL, Inspect and lm-evaluation-harness."""

import json
import math
from pathlib import Path

import pytest

from manual import code_blocks

RESPONSES = [
    "Sie kauft zuerst zwei Äpfel und danach noch drei weitere. Die Antwort ist 5.",
    "She first buys two apples and then three more of them. The answer is 5.",
    "Sie kauft zuerst zwei Äpfel und danach noch vier weitere. Die Antwort ist 6.",
    "5",
]
EXPECTED = {"accuracy": 0.75, "fidelity": 0.5, "joint": 0.25}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_grpo_trains_on_the_reward(monkeypatch):
    """The model is tiny and random, so its completions are replaced before they are rewarded."""
    from trl import GRPOTrainer

    from tiny import save_tiny_model

    save_tiny_model(Path("my-model"), layers=1)
    calculate = GRPOTrainer._calculate_rewards

    def with_known_texts(trainer, inputs, prompts, completions, ids):
        for number, (message,) in enumerate(completions):
            message["content"] = RESPONSES[number % 4]
        return calculate(trainer, inputs, prompts, completions, ids)

    monkeypatch.setattr(GRPOTrainer, "_calculate_rewards", with_known_texts)
    exec(code_blocks("integrations", "python")[0], names := {})
    logged = names["trainer"].state.log_history[-1]
    assert logged["rewards/langspan_joint/mean"] == 0.25
    assert logged["rewards/langspan_prose_share/mean"] == 0.5


def test_inspect_finds_the_scorer_by_name(monkeypatch, tmp_path):
    import inspect_ai
    from click.testing import CliRunner
    from inspect_ai._cli.score import score_command
    from inspect_ai.dataset import Sample
    from inspect_ai.log import read_eval_log
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.util import registry_create

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    usage = {"usage": ModelUsage()}  # or the mock would download a tokeniser to count with
    outputs = [ModelOutput.from_content("mock", text).model_copy(update=usage) for text in RESPONSES]
    samples = [Sample("Addiere 2 und 3.", target="#### 5", metadata={"language": "de"}) for _ in RESPONSES]
    scorer = registry_create("scorer", "langspan/score", metrics=["joint", "prose_share", "lines"])
    (log,) = inspect_ai.eval(
        inspect_ai.Task(dataset=samples, scorer=scorer),
        model=get_model("mockllm/model", custom_outputs=outputs),
        display="none",
    )

    def means(log):
        return {score.name: score.metrics["mean"].value for score in log.results.scores}

    assert math.isclose(means(log).pop("lines"), 2 / 3) and means(log)["joint"] == 0.25  # `5` has no line
    Path(log.location).rename("run.eval")
    command = code_blocks("integrations", "sh")[0].split()[2:]
    CliRunner().invoke(score_command, [*command, "--overwrite", "--display", "none"], catch_exceptions=False)
    assert EXPECTED.items() <= means(read_eval_log("run.eval")).items()


def test_the_harness_reports_the_metrics(monkeypatch, tmp_path):
    from lm_eval import evaluate
    from lm_eval.models.dummy import DummyLM
    from lm_eval.tasks import TaskManager

    class Known(DummyLM):
        def generate_until(self, requests, **_):
            return [RESPONSES[r.doc_id] if r.task_name == "own" else r.doc["question"] for r in requests]

    Path("de.jsonl").write_text(f"{json.dumps({'question': 'Addiere 2 und 3.', 'answer': 5})}\n" * 4)
    (example,) = code_blocks("integrations", "yaml")
    entry = example.partition("metric_list:\n")[2]
    Path("own.yaml").write_text(
        "task: own\ndataset_path: json\ndataset_kwargs: {data_files: {test: de.jsonl}, cache_dir: cache}\n"
        "test_split: test\noutput_type: generate_until\ndoc_to_text: question\ndoc_to_target: answer\n"
        + example
        + "".join(entry.replace(".joint", f".{name}") for name in ("accuracy", "fidelity"))
    )
    problem = {"question": "Wie viele Äpfel sind zwei und drei zusammen?", "answer": 5, "language": "de"}
    Path("asked.jsonl").write_text(f"{json.dumps(problem)}\n")
    Path("echo.yaml").write_text(
        "include: own.yaml\ntask: echo\ndataset_kwargs: {data_files: {test: asked.jsonl}, cache_dir: cache}\n"
        "process_results: !function langspan.integrations.harness_metrics.process_results\n"
        "metric_list: [{metric: fidelity, aggregation: mean, higher_is_better: true}]\n"
    )
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    tasks = TaskManager(include_path=str(tmp_path), include_defaults=False).load(["own", "echo"])
    results = evaluate(Known(), tasks, bootstrap_iters=0)["results"]
    assert {name: results["own"][f"{name},whole"] for name in EXPECTED} == EXPECTED
    assert results["echo"]["fidelity,whole"] == 0


def test_the_harness_reads_a_documents_language_and_gold():
    from langspan.integrations.harness_metrics import process_results

    document = {"question": "Addiere 2 und 3.", "answer": "#### 5", "language": "de"}
    assert process_results(document, [RESPONSES[1]]) == {"accuracy": 1, "fidelity": 0, "joint": 0}
    assert process_results(document, [RESPONSES[1]], task="none", language="en") == {"fidelity": 1}
    with pytest.raises(ValueError, match="Fon"):
        process_results(document, [RESPONSES[1]], language="fon")


@pytest.mark.parametrize("gold", [0, "0", 5])
def test_a_gold_of_zero_is_a_gold_to_the_harness(gold):
    from langspan.integrations.harness_metrics import process_results

    document = {"question": "Wie viele Tore fielen?", "answer": gold, "language": "de"}
    assert process_results(document, [str(gold)], task="text") == {"accuracy": 1, "fidelity": 1, "joint": 1}
