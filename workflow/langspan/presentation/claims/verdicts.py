"""What a claim is, and how the verdicts on its parts make one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from langspan.presentation.context import Context
from langspan.presentation.views import Frames
from langspan.presentation.wording import counted


class Verdict(StrEnum):
    SUPPORTED = "supported"
    NOT_SUPPORTED = "not supported"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    evidence: Sequence[str]


@dataclass(frozen=True)
class Claim:
    name: str
    statement: str
    rule: str
    test: Callable[[Frames, Context], Finding]


def above(threshold: float, low: float, high: float) -> Verdict:
    """Whether a quantity that lies between `low` and `high` exceeds the threshold. NaN is inconclusive."""
    if low > threshold:
        return Verdict.SUPPORTED
    return Verdict.NOT_SUPPORTED if high < threshold else Verdict.INCONCLUSIVE


def every(verdicts: Iterable[Verdict]) -> Verdict:
    """All parts must hold: one that fails refutes the whole, and none at all shows nothing."""
    seen = set(verdicts)
    if Verdict.NOT_SUPPORTED in seen:
        return Verdict.NOT_SUPPORTED
    return Verdict.SUPPORTED if seen == {Verdict.SUPPORTED} else Verdict.INCONCLUSIVE


def untested(reason: str) -> Finding:
    return Finding(Verdict.INCONCLUSIVE, [reason])


def sized(finding: Finding, problems: int, needed: int) -> Finding:
    """The finding, unless it rests on too few problems for its intervals to be trusted."""
    if problems >= needed:
        return finding
    reason = f"Too small to tell: {counted(problems, 'problem')}, where the rule needs {needed}."
    return Finding(Verdict.INCONCLUSIVE, [*finding.evidence, reason])


def together(findings: dict[str, Finding], if_none: str) -> Finding:
    """One finding from those on each model or run, which keep their own verdicts in the evidence."""
    if not findings:
        return untested(if_none)
    lines = [
        f"{subject}{f' ({finding.verdict})' if len(findings) > 1 else ''}: {' '.join(finding.evidence)}"
        for subject, finding in findings.items()
    ]
    return Finding(every(finding.verdict for finding in findings.values()), lines)
