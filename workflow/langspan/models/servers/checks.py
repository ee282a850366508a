"""Before a run, see that the server obeys each setting. Most servers drop unknown fields in silence.

Each check changes one field of a short call and compares texts. A server that drops the field fails on
every prompt. One that obeys it can fail on a single prompt by chance (tied logits, rounding that depends
on the batch), so one pass is enough.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from langspan.data.generation import Decoding
from langspan.models.servers.dialects import Call

QUESTIONS = (
    "Name some fruits.",
    "Erzähle eine Geschichte.",
    "Count from 1 to 20.",
    "Describe the sea.",
    "¿Qué es un río?",
    "Repeat: one one one one.",
)
TOKENS = 12
GREEDY, HOT = Decoding(TOKENS), Decoding(TOKENS, temperature=2.0)
TOP_K, TOP_P = replace(HOT, top_k=1), replace(HOT, top_p=1e-6)  # each keeps one token: the greedy one

Check = Callable[[Callable[..., str]], bool]  # is given a function from the settings to a prompt's text
ALWAYS: dict[str, Check] = {
    "temperature 0": lambda text: text(GREEDY, seed=1) == text(GREEDY, seed=2),
    "the repetition penalty": lambda text: any(text(GREEDY, penalty=p) != text(GREEDY) for p in (0.05, 2.0)),
}
WHEN_SAMPLING: dict[str, Check] = {
    "temperature": lambda text: text(HOT) != text(GREEDY),
    "seed": lambda text: text(HOT, seed=1) != text(HOT, seed=2) and text(HOT) == text(HOT),
    "top_k": lambda text: text(TOP_K) == text(GREEDY) and text(HOT) != text(GREEDY),
    "top_p": lambda text: text(TOP_P) == text(GREEDY) and text(HOT) != text(GREEDY),
}


def ignored_setting(ask: Callable[[Call], str], calls: Sequence[Call]) -> str | None:
    """The first setting that the server ignores. `calls` are the `QUESTIONS`, under the run's decoding."""

    def text(call: Call, decoding: Decoding, seed: int = 1, penalty: float = 1.0) -> str:
        return ask(replace(call, decoding=decoding, seed=seed, repetition_penalty=penalty))

    for setting, obeyed in (ALWAYS if calls[0].decoding.greedy else ALWAYS | WHEN_SAMPLING).items():
        if not any(obeyed(partial(text, call)) for call in calls):
            return setting
    return None
