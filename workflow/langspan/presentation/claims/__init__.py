"""A claim of the paper, and a study's finding on it in words. `statistics.claims` reaches the verdicts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from langspan.presentation import Context
from langspan.presentation.views import Frames
from langspan.statistics.claims import Judgement, Verdict, every


@dataclass(frozen=True)
class Finding:
    """A verdict and its evidence. `responses` names the (group, condition) pairs that it rests on.

    A claim about responses is judged under the study's scoring rule, and in `rescored` under the other.
    It is `flagged` if doubtful readings could account for a change that it rests on.
    """

    verdict: Verdict
    evidence: Sequence[str]
    responses: tuple[tuple[str, str], ...] = ()
    rescored: "Finding | None" = None
    flagged: bool = False
    doubts: Sequence[str] = ()  # the sentences of the evidence that say why it is inconclusive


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


def found(judged: Judgement, evidence: Sequence[str]) -> Finding:
    """A verdict with its evidence, which ends with the reason for any doubt."""
    doubts = [judged.doubt] if judged.doubt else []
    return Finding(judged.verdict, [*evidence, *doubts], doubts=doubts)


def untested(reason: str) -> Finding:
    """The finding of a study that lacks what the claim is about."""
    return Finding(Verdict.INCONCLUSIVE, [reason], doubts=[reason])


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
    verdict = every(Judgement(finding.verdict) for finding in findings.values()).verdict
    return Finding(verdict, lines, responses, flagged=flagged, doubts=doubts)
