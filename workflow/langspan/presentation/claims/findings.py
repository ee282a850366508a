"""A claim, and a study's finding on it in words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from langspan.presentation.context import Context
from langspan.presentation.views import Frames
from langspan.presentation.wording import percent
from langspan.statistics.claims.generation import UNSEEN
from langspan.statistics.claims.verdicts import Doubt, Judgement, Verdict, every
from langspan.words import counted

_DOUBTS = {
    Doubt.BOTH_ANSWERS: "Inconclusive because the intervals allow both answers.",
    Doubt.FEW_CHANGES: "Inconclusive because too few problems changed for an exact test to show it.",
    Doubt.NO_ACCURACY_GAIN: "Inconclusive because there is no accuracy gain to trade for.",
    Doubt.TIED_CELLS_DISAGREE: "Inconclusive because the tied cells disagree.",
    Doubt.PICK_FAILS_HELD_OUT: "Inconclusive because picking the best cell gains nothing on other problems.",
    Doubt.GAIN_IS_NOT_ROBUST: "Inconclusive because no accuracy gain survives the other runs and seeds.",
    Doubt.NO_LOSS_TO_RESTORE: "Inconclusive because the switch shows no clear loss to restore.",
    Doubt.CLEAN_PROBE_AT_CHANCE: "Inconclusive because the clean probe is not clearly above chance.",
}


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
        return (
            f"Supported: {supported}."
            if finding.verdict is Verdict.SUPPORTED
            else f"Not supported: {refuted}."
        )


def found(
    judgement: Judgement,
    evidence: Sequence[str],
    problems: int,
    needed: int,
    responses: Sequence[tuple[str, str]] = (),
    unit: str = "problem",
) -> Finding:
    """A judgement on that many of the `unit`, with its evidence, which ends with the reason for any doubt."""
    size = counted(problems, unit)
    reasons = _DOUBTS | {
        Doubt.TOO_SMALL: f"Too small to tell: {size}, where the rule needs {needed}.",
        Doubt.COULD_BE_MISSED: f"Inconclusive because {size} can miss a change of "
        f"{percent(UNSEEN / max(problems, UNSEEN), 1)} points, which would alter the answer.",
    }
    reason = [reasons[judgement.doubt]] if judgement.doubt else []
    return Finding(judgement.verdict, [*evidence, *reason], tuple(responses), doubts=reason)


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
    verdict = every(Judgement(finding.verdict) for finding in findings.values()).verdict
    doubts = [doubt for finding in findings.values() for doubt in finding.doubts]
    flagged = any(finding.flagged for finding in findings.values())
    return Finding(verdict, lines, responses, flagged=flagged, doubts=doubts)
