"""Before a run, see that the server obeys each setting. Most servers drop unknown fields in silence.

Each check changes one field of a short call and compares texts. A server that drops the field fails on
every prompt. One that obeys it can fail on a single prompt by chance (tied logits, rounding that depends
on the batch), so one pass is enough.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from langspan.data.generation import Decoding
from langspan.errors import InputError
from langspan.models.servers.client import Client
from langspan.models.servers.dialects import Call, Prompt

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

Ask = Callable[[Call], str]


def _greedy(ask: Ask, prompt: Prompt) -> bool:
    return ask(Call(prompt, GREEDY, 1)) == ask(Call(prompt, GREEDY, 2))


def _penalty(ask: Ask, prompt: Prompt) -> bool:
    plain = ask(Call(prompt, GREEDY, 1))
    return any(ask(Call(prompt, GREEDY, 1, penalty)) != plain for penalty in (0.05, 2.0))


def _samples(ask: Ask, prompt: Prompt) -> bool:
    return ask(Call(prompt, HOT, 1)) != ask(Call(prompt, GREEDY, 1))


def _seed(ask: Ask, prompt: Prompt) -> bool:
    first, other, again = (ask(Call(prompt, HOT, seed)) for seed in (1, 2, 1))
    return first == again != other


def _keeps_one_token(narrow: Decoding) -> Callable[[Ask, Prompt], bool]:
    """A server that drops the cut repeats its hot sample; one that makes it repeats the greedy text."""

    def check(ask: Ask, prompt: Prompt) -> bool:
        return ask(Call(prompt, narrow, 1)) == ask(Call(prompt, GREEDY, 1)) != ask(Call(prompt, HOT, 1))

    return check


ALWAYS = {"temperature 0": _greedy, "the repetition penalty": _penalty}
WHEN_SAMPLING = {
    "temperature": _samples,
    "seed": _seed,
    "top_k": _keeps_one_token(replace(HOT, top_k=1)),
    "top_p": _keeps_one_token(replace(HOT, top_p=1e-6)),
}


def check_server(client: Client, prompts: Sequence[Prompt], decoding: Decoding) -> None:
    """`prompts` are `QUESTIONS`, rendered."""

    def ask(call: Call) -> str:
        return client.complete(call).text

    for setting, obeyed in (ALWAYS if decoding.greedy else ALWAYS | WHEN_SAMPLING).items():
        if not any(obeyed(ask, prompt) for prompt in prompts):
            raise InputError(
                f"The server at {client.url} ignores {setting}, so its own default would shape the "
                f"responses. Check that it is a {client.settings.kind} server, as server.kind says."
            )
