"""OpenCompass's `predictions/<model>/<dataset>.json`: one object, keyed by the problems' numbers."""

import glob
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from langspan.data.gold import final_answer
from langspan.data.tables.files import Record, read_document, stem
from langspan.errors import InputError, log
from langspan.readers import cells
from langspan.readers.logs import Log, Sample
from langspan.readers.options import Options
from langspan.readers.task_names import harness_task

_UNFINISHED = "tmp_"  # opens the name of a file that is still being written


class OpenCompassLog(Log):
    FOLDER = "predictions"

    @staticmethod
    def recognises(record: Mapping[str, Any]) -> bool:
        first = next(iter(record.values()), None)
        is_keyed = isinstance(first, dict) and "prediction" in first and all(map(str.isdecimal, record))
        return is_keyed or _is_line(record)

    def entries(self) -> Iterable[Record]:
        """The samples, each with its `position` in the whole data set.

        Where options were ranked by perplexity, a sample has a `label: …` for each, and predicts one.
        """
        full, offset = _part(self.path, self.options)
        self.is_of(self.path.absolute().parent.name, harness_task(full, self.options), full)
        lines = [record for _, record in self.records if _is_line(record)]
        samples = {str(line["idx"]): line for line in lines} or self.records[0][1]
        if len(self.records) > max(1, len(lines)) or not all(map(str.isdecimal, samples)):
            raise InputError(f"{self.path}: not every sample has a number, as OpenCompass's do.")
        if self.path.name.startswith(_UNFINISHED):
            log.warning("%s: the run did not finish, so the log may lack samples.", self.path)
        self.ranked = all(any(key.startswith("label: ") for key in sample) for sample in samples.values())
        self.verdicts = {} if self.ranked else _verdicts(self.path, full, self.options)
        # OpenCompass writes no gold that is false in Python, such as the number 0.
        zero = {"gold": 0} if any(type(s.get("gold")) in (int, float) for s in samples.values()) else {}
        return [(f"sample {n}", zero | s | {"position": offset + int(n)}) for n, s in samples.items()]

    def sample(self, record: Any) -> Sample:
        """With `num_return_sequences`, a prediction is a list of texts. So it is for a dialogue's turns."""
        texts, prompt, position = record["prediction"], record.get("origin_prompt"), record["position"]
        fields = self.task.problem(position) | {"prompt": prompt, "log_correct": self.verdicts.get(position)}
        if "gold" in record:
            fields["gold"] = final_answer(record["gold"])
        if self.ranked:
            fields["correct"] = str(texts) == str(fields["gold"])
        if self.ranked or self.options.response_column or not isinstance(texts, list):
            return Sample(fields, [{"response": texts}], record)
        is_dialogue = isinstance(prompt, list) and any(isinstance(turn, list) for turn in prompt)
        if is_dialogue or not all(isinstance(text, str) for text in texts):
            raise InputError("its prediction is a dialogue or probabilities, and no one response")
        return Sample(fields, [{"response": text} for text in texts], record)


def _is_line(record: Any) -> bool:
    """An unfinished file is JSON Lines."""
    return isinstance(record, dict) and {"idx", "origin_prompt", "prediction"} <= record.keys()


def _verdicts(path: Path, name: str, options: Options) -> dict[int, bool | None]:
    """Each sample's verdict, from the `details` in the run's `results/<model>/<dataset>.json`.

    Where the data was repeated, a problem's details list its samples, and the predictions go round by round.
    """
    folder = path.absolute().parent
    file = folder.parent.parent / "results" / folder.name / f"{name}.json"
    details = read_document(file, options.encoding).get("details")
    listed = details.values() if isinstance(details, dict) else details or ()
    problems = [detail for detail in listed if isinstance(detail, dict)]
    verdicts = {}
    for number, detail in enumerate(problems):
        logged = detail.get("correct", detail.get("is_correct"))
        for turn, value in enumerate(logged if isinstance(logged, list) else [logged]):
            verdicts[turn * len(problems) + number] = cells.verdict(value)
    return verdicts


def _part(path: Path, options: Options) -> tuple[str, int]:
    """The data set's name, and how many problems precede this file's.

    A data set that workers shared is saved as `<name>_0`, `<name>_1`, …, each numbered from 0.
    """
    name = stem(path).removeprefix(_UNFINISHED)
    found = re.fullmatch(r"(.+)_(\d{1,4})", name)
    if not found:
        return name, 0
    extension = path.name.removeprefix(stem(path)).replace(".jsonl", ".json")
    parts = [path.with_name(f"{found[1]}_{n}{extension}") for n in range(int(found[2]))]
    if parts and not any(path.parent.glob(f"*{glob.escape(found[1])}_0.json*")):
        return name, 0
    if missing := [part for part in parts if not part.exists()]:
        raise InputError(f"{path} is a part of a data set whose part {missing[0].name} is missing.")
    return found[1], sum(len(read_document(part, options.encoding)) for part in parts)
