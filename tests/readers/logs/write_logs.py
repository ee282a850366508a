"""Have lm-evaluation-harness and Inspect write the logs in this folder, from scripted models.

Run it in an empty folder, in an environment with `lm-eval` and `inspect-ai`. The problems and the
responses are model-written.
"""

import json
import sys
from pathlib import Path

# language: [(question, gold, response)]
PROBLEMS = {
    "de": [
        (
            "Was kosten 4 Räder zu 2000 Euro?",
            8000,
            "Vier Räder kosten zusammen viel. Die Antwort lautet 8.000.",
        ),
        ("Wie viele Beine haben 3 Katzen?", 12, "Each of the cats has four legs. The answer is 12."),
        ("Was ist die Hälfte von 18?", 9, "Wir teilen die Zahl 18 durch 2 und erhalten dann"),
    ],
    "zh": [
        ("4 辆车每辆 2000 元，共多少元？", 8000, "四辆车一共要八千元。答案是 8000。"),
        ("3 只猫有几条腿？", 12, "每只猫有四条腿。答案是 11。"),
        ("18 的一半是多少？", 9, ""),
    ],
}
CUT_OFF = PROBLEMS["de"][2][2]


def reply(prompt):
    return next(text for rows in PROBLEMS.values() for question, _, text in rows if question in prompt)


def harness():
    from lm_eval.__main__ import cli_evaluate
    from lm_eval.api.registry import register_model
    from lm_eval.models.dummy import DummyLM

    @register_model("scripted")
    class Scripted(DummyLM):
        def generate_until(self, requests, disable_tqdm=False):
            return [reply(request.arguments[0]) for request in requests]

    Path("tasks").mkdir(exist_ok=True)
    for language, rows in PROBLEMS.items():
        docs = [{"question": question, "answer": None, "answer_number": gold} for question, gold, _ in rows]
        Path(f"{language}.jsonl").write_text("\n".join(map(json.dumps, docs)))
        steps = [{"function": "regex", "regex_pattern": "(-?[0-9]+)"}, {"function": "take_first"}]
        task = {
            "task": f"toy_en_cot_{language}",  # as in mgsm_en_cot_de, the last code is the problem's
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": f"{language}.jsonl"}},
            "test_split": "test",
            "output_type": "generate_until",
            "doc_to_text": "{{question}}",
            "doc_to_target": "{{answer_number|string}}",
            "filter_list": [{"name": name, "filter": steps} for name in ("strict-match", "flexible-extract")],
            "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
        }
        Path(f"tasks/{language}.yaml").write_text(json.dumps(task))
    sys.argv = ["lm_eval", "--model", "scripted", "--include_path", "tasks", "--log_samples"]
    sys.argv += ["--tasks", "toy_en_cot_de,toy_en_cot_zh", "--output_path", "harness"]
    cli_evaluate()


def inspect():
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def output(messages, *_):
        text = reply(messages[-1].text)
        result = ModelOutput.from_content("scripted", text, "max_tokens" if text == CUT_OFF else "stop")
        result.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return result

    samples = [
        Sample(question, target=str(gold), id=f"{code}_{n}", metadata={"language": code, "question_id": n})
        for code, rows in PROBLEMS.items()
        for n, (question, gold, _) in enumerate(rows)
    ]
    for form, epochs in (("eval", 1), ("json", 1), ("eval", 2)):
        model = get_model("mockllm/model", custom_outputs=output, memoize=False)
        task = Task(samples, name="toy", epochs=epochs)
        eval(task, model, log_dir=f"inspect-{form}-{epochs}", log_format=form, display="none")


if __name__ == "__main__":
    harness()
    inspect()
