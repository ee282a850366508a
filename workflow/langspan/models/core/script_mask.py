"""Which tokens keep a response in one script.

A token may hold part of a character, and one byte starts characters of many scripts. So what may come next
depends on what came before: the rule is an automaton over the bytes of UTF-8, and tokens step through it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_letters

import numpy as np
import regex
import torch
from torch import Tensor

from langspan.data.generation import Script

START, BANNED = 0, -1  # states of the automaton
# The LaTeX commands that stay, though their names are in Latin letters.
COMMANDS = """
    alpha approx beta binom boxed cap cdot cdots circ cos cup delta dfrac div dots equiv frac gamma ge geq in
    infty int lambda ldots le left leq lim ln log mathbf max min mod ne neq overline pi pm pmod quad right
    rightarrow sin sqrt sum tan text textbf theta times to
""".split()  # noqa: SIM905
_CODE_POINTS = 0x110000


@dataclass(frozen=True, eq=False)
class TokenMask:
    """State `s` allows `tokens[starts[s]:starts[s + 1]]`, which are sorted, and lead to those `targets`."""

    starts: np.ndarray
    tokens: np.ndarray
    targets: np.ndarray

    def allowed(self, state: int) -> np.ndarray:
        return self.tokens[self.starts[state] : self.starts[state + 1]]

    def after(self, tokens: Sequence[int], state: int = START) -> int:
        """The state that these tokens lead to, or `BANNED`."""
        for token in tokens:
            place = int(np.searchsorted(allowed := self.allowed(state), token))
            if place == len(allowed) or allowed[place] != token:
                return BANNED
            state = int(self.targets[self.starts[state] + place])
        return state


class Masker:
    """Applies a mask to a batch's logits. It follows each response, so that a token is read only once."""

    def __init__(self, mask: TokenMask) -> None:
        self._mask = mask
        self._read: dict[object, tuple[int, int]] = {}  # by response: its tokens so far, and their state
        self._banned: dict[int, Tensor] = {}

    def __call__(self, logits: Tensor, outputs: Mapping[object, Sequence[int]]) -> Tensor:
        """`outputs` has each row's tokens so far, under a key that stays the same from step to step."""
        rows = []
        for key, output in outputs.items():
            count, state = self._read.get(key, (0, START))
            self._read[key] = len(output), (state := self._mask.after(output[count:], state))
            if state not in self._banned:
                banned = np.ones(logits.shape[1], bool)
                banned[self._mask.allowed(state)] = False
                self._banned[state] = torch.from_numpy(banned).to(logits.device)
            rows.append(self._banned[state])
        return logits.masked_fill(torch.stack(rows), -torch.inf)


def script_mask(script: Script, spellings: Mapping[int, bytes], controls: Collection[int]) -> TokenMask:
    """`spellings` has each token's bytes. `controls`, such as end tokens, may follow any whole character."""
    table, whole = _automaton(script)
    ids = np.array([token for token, text in spellings.items() if text and token not in controls])
    lengths = np.array([len(spellings[token]) for token in ids.tolist()])
    text, offsets = (
        np.frombuffer(b"".join(map(spellings.__getitem__, ids.tolist())), np.uint8),
        lengths.cumsum(),
    )
    first, rows = text[offsets - lengths], []
    for state in range(len(table)):
        alive = np.flatnonzero(table[state, first] != BANNED)
        states, reading, read = np.full(len(alive), state), np.arange(len(alive)), 0
        while len(reading):
            own = alive[reading]
            states[reading] = table[states[reading], text[offsets[own] - lengths[own] + read]]
            read += 1
            reading = reading[(states[reading] != BANNED) & (lengths[own] > read)]
        moves = np.stack([ids[alive], states])[:, states != BANNED]
        if state in whole:
            moves = np.hstack([moves, np.array([list(controls), [START] * len(controls)], int)])
        rows.append(moves[:, moves[0].argsort()])
    tokens, targets = np.hstack(rows).astype(np.int32)
    return TokenMask(np.cumsum([0, *(row.shape[1] for row in rows)]), tokens, targets)


def _automaton(script: Script) -> tuple[np.ndarray, set[int]]:
    """state × byte → state, and the states in which a response may end."""
    allowed, rows = _allowed_characters(script.names), [np.full(256, BANNED)]
    known: dict[bytes, int] = {}

    def state_of(row: np.ndarray) -> int:
        if (row == BANNED).all():
            return BANNED
        if known.setdefault(row.tobytes(), len(rows)) == len(rows):
            rows.append(row)
        return known[row.tobytes()]

    def within(points: np.ndarray) -> int:
        """The state inside a character that is one of these code points: 64, 64² or 64³ in a row."""
        if not points.any():
            return BANNED
        row, parts = np.full(256, BANNED), points.reshape(64, -1)
        row[0x80:0xC0] = np.where(points, START, BANNED) if len(points) == 64 else list(map(within, parts))
        return state_of(row)

    rows[START][:0x80] = np.where(allowed[:0x80], START, BANNED)
    for lead, count, size, least in (
        (0xC0, 32, 64, 0x80),
        (0xE0, 16, 64**2, 0x800),
        (0xF0, 5, 64**3, 0x10000),
    ):
        points = np.pad(allowed, (0, 64**3))[: count * size]
        points[:least] = False  # these have a shorter spelling
        rows[START][lead : lead + count] = [within(part) for part in points.reshape(count, size)]
    if allowed[ord("a")]:
        return np.stack(rows), {START}

    # Latin letters come only as a command's name, or alone. The state after either takes no further one.
    after_word, after_backslash = len(rows), len(rows) + 1
    rows[START][ord("\\")] = after_backslash
    rows += [rows[START].copy(), rows[START].copy()]
    whole = {START, after_word, after_backslash}

    def command(begun: str, row: np.ndarray) -> np.ndarray:
        for letter in sorted(
            {name[len(begun)] for name in COMMANDS if name.startswith(begun) and name != begun}
        ):
            done = begun + letter in COMMANDS
            longer = command(begun + letter, rows[after_word].copy() if done else np.full(256, BANNED))
            row[ord(letter)] = after_word if np.array_equal(longer, rows[after_word]) else state_of(longer)
            if done:
                whole.add(int(row[ord(letter)]))
        return row

    command("", rows[after_backslash])
    if script.lone_letters:
        rows[START][list(ascii_letters.encode())] = after_word
    return np.stack(rows), whole


def _allowed_characters(scripts: Sequence[str]) -> np.ndarray:
    """By code point: all but the letters of other scripts, and what Unicode has not assigned."""
    shared = "".join(rf"\p{{Script={name}}}" for name in (*scripts, "Common", "Inherited"))
    banned = regex.compile(rf"[[[\p{{L}}\p{{M}}]--[{shared}π]]\p{{Cn}}\p{{Co}}\p{{Cs}}]+", regex.V1)
    allowed = np.ones(_CODE_POINTS, bool)
    for run in banned.finditer("".join(map(chr, range(_CODE_POINTS)))):
        allowed[run.start() : run.end()] = False
    return allowed
