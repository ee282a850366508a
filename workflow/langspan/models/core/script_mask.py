"""Which tokens keep a response in one script.

A token may hold part of a character, and one byte starts characters of many scripts. So what may come next
depends on what came before: the rule is an automaton over the bytes of UTF-8, and tokens step through it.
A *mask* is the table of those steps, (states, tokens): the state that a token leads to, or `BANNED`.
"""

import sys
from collections.abc import Collection, Sequence
from itertools import groupby
from string import ascii_letters

import numpy as np
import regex

from langspan.data.generation import Script

# States of the automaton. A backslash, or a word in Latin letters, has its own only in another script.
BANNED, START, AFTER_WORD, AFTER_BACKSLASH = -1, 0, 1, 2
CONTROL = 256  # a symbol beside the bytes, which stands for an end token or a reasoning mark
# The LaTeX commands that stay, though their names are in Latin letters.
COMMANDS = b"""
    alpha approx beta binom boxed cap cdot cdots circ cos cup delta dfrac div dots equiv frac gamma ge geq in
    infty int lambda ldots le left leq lim ln log mathbf max min mod ne neq overline pi pm pmod quad right
    rightarrow sin sqrt sum tan text textbf theta times to
""".split()


def script_mask(script: Script, spellings: Sequence[bytes], controls: Collection[int]) -> np.ndarray:
    """`spellings` has each token's bytes. `controls`, such as end tokens, may follow any whole character."""
    automaton = _automaton(script)
    mask = np.full((len(automaton), len(spellings)), BANNED, np.int16)
    lengths = np.array(list(map(len, spellings)))
    for length in np.unique(lengths[lengths > 0]):
        tokens = np.flatnonzero(lengths == length)
        text = b"".join(spellings[token] for token in tokens.tolist())
        columns = np.frombuffer(text, np.uint8).reshape(-1, length).T
        states, begun = np.nonzero((automaton != BANNED)[:, columns[0]])  # few pairs pass the first byte
        targets = states
        for column in columns:
            targets = automaton[targets, column[begun]]
        mask[states, tokens[begun]] = targets
    mask[:, list(controls)] = automaton[:, [CONTROL]]
    return mask


def state_after(mask: np.ndarray, tokens: Sequence[int]) -> int:
    """The state that these tokens lead to, or `BANNED`."""
    state = START
    for token in tokens:
        if (state := int(mask[state, token])) == BANNED:
            break
    return state


def _automaton(script: Script) -> np.ndarray:
    """state × symbol → state. Its last row, which `BANNED` indexes, leads nowhere."""
    nowhere = np.full(CONTROL + 1, BANNED)
    rows, known = [nowhere] * 3, dict[bytes, int]()

    def row_of(words: list[bytes], end: int) -> np.ndarray:
        """The moves that spell any of these sorted words, after which the state is `end`."""
        row = (rows[end] if b"" in words else nowhere).copy()
        for byte, same_start in groupby(filter(None, words), lambda word: word[0]):
            rests = [word[1:] for word in same_start]
            row[byte] = end if rests == [b""] else state_of(row_of(rests, end))
        return row

    def state_of(row: np.ndarray) -> int:
        if known.setdefault(row.tobytes(), len(rows)) == len(rows):
            rows.append(row)
        return known[row.tobytes()]

    start = rows[START] = row_of(_allowed_characters(script.names), START)
    start[CONTROL] = START
    if start[ord("a")] == BANNED:  # Latin letters come only as a command's name, or alone
        start[ord("\\")] = AFTER_BACKSLASH
        rows[AFTER_WORD] = start.copy()
        rows[AFTER_BACKSLASH] = row_of([b"", *sorted(COMMANDS)], AFTER_WORD)
        if script.lone_letters:
            start[list(ascii_letters.encode())] = AFTER_WORD
    return np.stack([*rows, nowhere])


def _allowed_characters(scripts: Sequence[str]) -> list[bytes]:
    """In sorted UTF-8: all but the letters of other scripts, and what Unicode has not assigned."""
    shared = "".join(rf"\p{{Script={name}}}" for name in (*scripts, "Common", "Inherited"))
    banned = regex.compile(rf"[[[\p{{L}}\p{{M}}]--[{shared}π]]\p{{Cn}}\p{{Co}}\p{{Cs}}]+", regex.V1)
    return list(map(str.encode, banned.sub("", "".join(map(chr, range(sys.maxunicode + 1))))))
