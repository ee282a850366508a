"""What an evaluation tool's name for a task says: the benchmark, the language and the subject."""

import re
from typing import NamedTuple

from langspan.data.language_words import Mention, cut
from langspan.data.languages import cldr_code
from langspan.readers.options import Options

# Words that look like a language and are not the problem's: that of the examples, or of a suite's name.
_NOT_ASKED = re.compile(r"(?<=_)(en(?=_cot_(?!prompt))|(?<=few_shot_)en|no(?=_cot|_think)|[a-z]+(?=_bench$))")
_SUITE = re.compile(r"_[a-z]+_bench$")
_VARIANT = re.compile(
    r"(?:_(?:prompt_\d+|cot|generative|few_shot_(?:en|og)|pro|redux|flan|n_shot|(?:few|zero)shot)(?![a-z]))*"
)
BY_SUBJECT = re.compile("mmlu[a-z]*|^include(?=_)|^ceval")  # benchmarks with a file for each subject


class Task(NamedTuple):
    """A task's name taken apart: `global_mmlu_de_stem` is global_mmlu, de and the subject stem."""

    name: str
    language: str | None
    subject: str

    def problem(self, number: object) -> dict[str, object]:
        """The id and language of a file's nth problem. Each subject's file numbers its own from 0."""
        identifier = f"{self.subject}/{number}" if self.subject else number
        return {"id": identifier} | ({"language": self.language} if self.language else {})


def harness_task(full: str, options: Options) -> Task:
    """Take apart a task's name from lm-evaluation-harness, OpenCompass or evalscope."""
    name = _SUITE.sub("", full).replace("north_macedonian", "macedonian")
    found = list(options.words.mentions(_NOT_ASKED.sub(lambda word: "#" * len(word[0]), name)))
    if benchmark := BY_SUBJECT.search(name):
        if not found or name.startswith(("cmmlu", "ceval")):  # these have subjects such as chinese_history
            return _with_subject(name[: benchmark.end()], None, name[benchmark.end() :])
        found = found[:1]
    at_end = bool(found) and found[-1].end == len(name)
    if not at_end and len({mention.code for mention in found}) != 1:
        return Task(full, None, "")
    mention = found[-1]
    language = language_in(name, mention)
    if not benchmark:
        return Task(cut(name, mention), language, "")
    rest = name[mention.end :]
    if name.startswith("mmmlu_"):  # its languages have a region: mmmlu_pt_br_anatomy
        rest = re.sub(r"^_[a-z]{2}(?=_|$)", "", rest)
    return _with_subject(name[: mention.start].rstrip("_-"), language, rest)


def _with_subject(benchmark: str, language: str | None, rest: str) -> Task:
    return Task(benchmark + "".join(_VARIANT.findall(rest)), language, _VARIANT.sub("", rest).strip("_-"))


def language_in(name: str, mention: Mention) -> str:
    """A mention's code, with its script where the code alone names no language, as in `acm_Arab`."""
    return mention.code if cldr_code(mention.code) else name[mention.start : mention.end]
