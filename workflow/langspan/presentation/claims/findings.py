"""A claim, a study's finding on it, and how the findings on its parts make one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from langspan.presentation import Context
from langspan.presentation.views import Frames
from langspan.words import counted


class Verdict(StrEnum):
    """What a study says of a claim."""

    SUPPORTED = "supported"
    NOT_SUPPORTED = "not supported"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Finding:
    """A verdict and its evidence. `responses` names the (group, condition) pairs that it rests on.

    A claim about responses is judged under the study's scoring rule, and in `rescored` under the other.
    It is `flagged` if doubtful readings could account for a change that it rests on.
    """

    verdict: Verdict
    evidence: Sequence[str] = ()
    responses: tuple[tuple[str, str], ...] = ()
    rescored: "Finding | None" = None
    flagged: bool = False
    doubts: Sequence[str] = ()  # the sentences of the evidence that say why it is inconclusive


SUPPORTED, NOT_SUPPORTED = Finding(Verdict.SUPPORTED), Finding(Verdict.NOT_SUPPORTED)


@dataclass(frozen=True)
class Claim:
    """One of the paper's claims. `outputs` are the report's anchors of its tables and figures.

    `meaning` says it in plain words, and `because` why it is supported or not.
    """

    name: str
    statement: str
    meaning: str
    because: tuple[str, str]
    rule: str
    test: Callable[[Frames, Context], Finding]
    outputs: tuple[str, ...]

    def reason(self, finding: Finding) -> str:
        """Why the claim got its verdict."""
        if finding.verdict is Verdict.INCONCLUSIVE:
            return " ".join(dict.fromkeys(finding.doubts))
        supported, refuted = self.because
        because = supported if finding.verdict is Verdict.SUPPORTED else refuted
        return f"{finding.verdict.capitalize()}: {because}."


def untested(reason: str) -> Finding:
    """The finding of a study that lacks what the claim is about."""
    return Finding(Verdict.INCONCLUSIVE, [reason], doubts=[reason])


def undecided(because: str = "the intervals allow both answers") -> Finding:
    """The finding of a study whose numbers leave the claim open."""
    return untested(f"Inconclusive because {because}.")


def above(threshold: float, low: float, high: float) -> Finding:
    """Whether a quantity that lies between `low` and `high` exceeds the threshold. NaN is inconclusive."""
    if low > threshold:
        return SUPPORTED
    return NOT_SUPPORTED if high < threshold else undecided()


def every(parts: Iterable[Finding]) -> Finding:
    """All parts must hold: one that fails refutes the whole, and none at all shows nothing."""
    worst_first = [Verdict.NOT_SUPPORTED, Verdict.INCONCLUSIVE, Verdict.SUPPORTED]
    return min(parts, key=lambda part: worst_first.index(part.verdict), default=undecided())


def found(judged: Finding, evidence: Sequence[str], size: int, needed: int, unit: str = "problem") -> Finding:
    """A verdict with its evidence, unless it rests on fewer of the `unit` than are `needed`."""
    if size < needed:
        judged = untested(f"Too small to tell: {counted(size, unit)}, where the rule needs {needed}.")
    return replace(judged, evidence=[*evidence, *judged.doubts])


def together(findings: Mapping[str, Finding], if_none: str) -> Finding:
    """One finding from those on each model or run, which keep their own verdicts in the evidence."""
    if not findings:
        return untested(if_none)
    lines = [
        f"{subject}{f' ({finding.verdict})' if len(findings) > 1 else ''}: {' '.join(finding.evidence)}"
        for subject, finding in findings.items()
    ]
    responses = tuple(pair for finding in findings.values() for pair in finding.responses)
    doubts = [doubt for finding in findings.values() for doubt in finding.doubts]
    flagged = any(finding.flagged for finding in findings.values())
    return Finding(every(findings.values()).verdict, lines, responses, flagged=flagged, doubts=doubts)
