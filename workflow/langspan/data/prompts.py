"""The user turns of the study: zero-shot, the paper's five prompt conditions, and `crosslingual`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

NATIVE = "native"
INSTRUCTION = "Give your final answer and its explanation in {name}."
# condition → which of the examples, the problem and the keyword are in the pivot language
IN_PIVOT = {
    NATIVE: (),
    "switch": ("examples", "keyword"),
    "translate_test": ("examples", "problem", "keyword"),
    "cue": ("examples",),
    "instruction": ("examples", "keyword"),
    "crosslingual": ("examples", "problem", "keyword"),
}
# A condition that opens with the `INSTRUCTION` → the one that it is without
ASKING = {"instruction": "switch", "crosslingual": "translate_test"}


def build_prompt(problem: str, keyword: str, examples: Sequence[tuple[str, str]] = ()) -> str:
    """Worked examples (question, solution), then the bare problem and the answer keyword, if there is one."""
    worked = [f"{question}\n{solution}" for question, solution in examples]
    return "\n\n".join([*worked, f"{problem}\n{keyword}:" if keyword else problem])


@dataclass(frozen=True)
class Prompts:
    """All by language: the problems in corpus order, the worked examples, and `name` and `keyword`."""

    problems: Mapping[str, Sequence[str]]
    examples: Mapping[str, Sequence[tuple[str, str]]]
    words: Mapping[str, Mapping[str, str]]

    def prompt(
        self, condition: str, language: str, problem: int, examples: int, instruction: str | None = None
    ) -> str:
        """`condition` is `native`, or one such as `switch-en`; `problem` is a position in the corpus.

        An `instruction` comes first, in place of the condition's own if it has one.
        """
        kind, _, pivot = condition.partition("-")
        source = {p: pivot if p in IN_PIVOT[kind] else language for p in ("examples", "problem", "keyword")}
        text = build_prompt(
            self.problems[source["problem"]][problem],
            self.words[source["keyword"]]["keyword"],
            self.examples[source["examples"]][:examples] if examples else (),
        )
        if kind in ASKING:
            instruction = instruction or INSTRUCTION.format(name=self.words[language]["name"])
        return f"{instruction}\n\n{text}" if instruction else text


def questions(corpus: pl.DataFrame) -> dict[str, list[str]]:
    """Each language's problems, in corpus order."""
    return dict(corpus.group_by("language", maintain_order=True).agg("question").iter_rows())


def problem_ids(corpus: pl.DataFrame, positions: Sequence[int] | None = None) -> list[str]:
    """The ids of the problems at these positions in the corpus, or else of all."""
    ids = corpus["id"].unique(maintain_order=True)
    return (ids if positions is None else ids.gather(list(positions))).to_list()
