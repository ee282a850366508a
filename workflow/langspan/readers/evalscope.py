"""evalscope's `reviews/<model>/<benchmark>_<subset>.jsonl`, read without it installed."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from langspan.data.tables.files import Record, stem
from langspan.data.tables.formats import read_tables
from langspan.readers.inspect_logs import reply_of
from langspan.readers.logs import Log, Sample, log_verdict
from langspan.readers.questions import last_turn, passage_of
from langspan.readers.task_names import Task, harness_task

_USER_TURN = re.compile(r"(?s).*\*\*User\*\*: ?\n")  # it writes a chat as Markdown


class EvalscopeLog(Log):
    SEED_WORD, FOLDER = "repeat", "reviews"

    @staticmethod
    def recognises(record: Mapping[str, Any]) -> bool:
        return "index" in record and isinstance(record.get("sample_score"), dict)

    def entries(self) -> Iterable[Record]:
        """The file's name ends in the subset, which is a language or else a subject."""
        full, folder = stem(self.path), self.path.absolute().parent
        task = harness_task(full, self.options)
        name, _, subset = task.name.rpartition("_")
        is_subject = name and not task.subject and full.endswith(subset)
        self.is_of(folder.name, Task(name, task.language, subset) if is_subject else task, full)
        # Only the model's whole outputs, in the run's `predictions/`, say why each ended.
        file = folder.parent.parent / "predictions" / folder.name / self.path.name
        outputs = read_tables(file, self.options.table_columns)[0].records if file.is_file() else []
        self.outputs = {output["index"]: output.get("model_output") for _, output in outputs}
        self.seen = Counter[object]()
        return sorted(self.records, key=lambda entry: entry[1]["index"])

    def sample(self, record: Any) -> Sample:
        """The samples of one problem have one `group_id`."""
        sample, asked = record["sample_score"], last_turn(record.get("input") or record.get("messages"))
        score, output = sample["score"], self.outputs.get(record["index"])
        number = record["index"] if sample.get("group_id") is None else sample["group_id"]
        self.seen[number] += 1
        fields = self.task.problem(number) | {
            "gold": record.get("target"),
            "turn": _USER_TURN.sub("", asked or "", count=1),
            "passage": passage_of(sample.get("sample_metadata") or {}),
            "log_correct": log_verdict(score["value"]),
        }
        reply = reply_of(output) if output else {"response": score["prediction"]}
        return Sample(fields, [reply], score["value"], self.seen[number])
