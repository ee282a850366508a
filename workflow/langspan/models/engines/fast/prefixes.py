"""Finds the prompts that share a prefix. It compares token ids: text can merge across a prefix's end."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from langspan.models.core.work import Tokens

OVERHEAD = 64  # what one more group costs, as tokens of prefill


class SharedPrefix(NamedTuple):
    """Prompts, by index, whose first `prefix` tokens are the same."""

    prefix: int
    members: tuple[int, ...]

    @property
    def saving(self) -> int:
        return (len(self.members) - 1) * self.prefix - OVERHEAD


def shared_prefixes(heads: Sequence[Tokens]) -> list[SharedPrefix]:
    """Partition prompts, given as the part of each that may be shared, so that few tokens are computed.

    This walks the prompts' trie from the leaves. At each branching, the groups below that would save
    more with this shorter prefix in common become one.
    """
    order = sorted(range(len(heads)), key=heads.__getitem__)
    branchings: list[tuple[int, list[SharedPrefix]]] = []
    groups: list[SharedPrefix] = []
    for place, i in enumerate(order):
        groups = [SharedPrefix(len(heads[i]), (i,))]
        depth = _common(heads[i], heads[order[place + 1]]) if place + 1 < len(order) else -1
        while branchings and branchings[-1][0] > depth:
            prefix, earlier = branchings.pop()
            groups = _joined(earlier + groups, prefix)
        if branchings and branchings[-1][0] == depth:
            branchings[-1][1].extend(groups)
        else:
            branchings.append((depth, groups))
    return groups


def _joined(groups: list[SharedPrefix], prefix: int) -> list[SharedPrefix]:
    joining = [group for group in groups if len(group.members) * prefix >= group.saving]
    joined = SharedPrefix(prefix, tuple(i for group in joining for i in group.members))
    if len(joining) < 2 or joined.saving < sum(group.saving for group in joining):
        return groups
    return [group for group in groups if len(group.members) * prefix < group.saving] + [joined]


def _common(a: Tokens, b: Tokens) -> int:
    return bisect_left(range(1, min(len(a), len(b)) + 1), True, key=lambda n: a[:n] != b[:n])
