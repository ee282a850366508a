"""The texts behind a study's scores, for its reports."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from langspan.data.prompts import Prompts, problem_ids
from langspan.stages.inputs import Inputs
from langspan.study.arms.arm import arm_request
from langspan.study.settings import Shard

KEYS = ["run", "seed", "condition", "language", "id"]


def with_texts(
    scores: pl.DataFrame, responses: pl.DataFrame, told: Sequence[Mapping[str, Any]], inputs: Inputs
) -> pl.DataFrame:
    """Scores with each response's text, its problem's, and the prompt sent. `told` has the jobs' settings."""
    corpus, shards = inputs.rows("eval"), [Shard(**settings) for settings in told]
    position = {id_: n for n, id_ in enumerate(problem_ids(corpus))}
    words = {code: row for shard in shards for code, row in shard.words.items()}
    prompts = Prompts.of(corpus, inputs.rows("examples"), words)
    arms = {
        (shard.run or shard.group, name, language): (arm, shard.examples)
        for shard in shards
        for name, arm in shard.compared.items()
        for language in shard.languages
    }
    texts: dict[str, int] = {}  # many arms share a prompt, so each text is kept once
    sent = []
    for run, _, name, language, id_ in scores.select(KEYS).iter_rows():
        arm, examples = arms[run, name, language]
        request = arm_request(arm, prompts, language, position[id_], examples)
        system = f"[system] {request.system}\n\n" if request.system else ""
        sent.append(texts.setdefault(f"{system}{request.prompt}", len(texts)))
    written = responses.select(*KEYS, "response")
    return (
        scores.with_columns(prompt=pl.Series(list(texts), dtype=pl.String).gather(sent))
        .join(written, on=KEYS, nulls_equal=True, validate="1:1", maintain_order="left")
        .join(corpus.select("language", "id", "question"), on=["language", "id"], maintain_order="left")
    )
