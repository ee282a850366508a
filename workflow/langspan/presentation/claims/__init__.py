"""The paper's claims, each in words, with a study's evidence. `statistics.claims` reaches the verdicts."""

from dataclasses import replace

from langspan.presentation import Context
from langspan.presentation.catalogue import RESCORED
from langspan.presentation.claims import generation, representation
from langspan.presentation.claims.findings import Claim, Finding
from langspan.presentation.verdict import AUDIT_ADVICE, READING_FLAG
from langspan.presentation.views import Frames


def judge(frames: Frames, context: Context) -> list[tuple[Claim, Finding]]:
    """Each claim with its finding. Without a `grid` frame, only the claims on capture and probes."""
    judged = [(claim, claim.test(frames, context)) for claim in representation.CLAIMS]
    if "grid" not in frames:
        return judged
    rescored = {name: frames[twin] for name, twin in RESCORED.items()}
    return judged + [
        (claim, replace(claim.test(frames, context), rescored=claim.test(rescored, context)))
        for claim in generation.CLAIMS
    ]


def summary(frames: Frames, context: Context) -> list[str]:
    """A line for each claim with its verdict, and the other scoring rule's where that is another."""
    lines = []
    for claim, finding in judge(frames, context):
        line, other = f"{finding.verdict}: {claim.statement}", (finding.rescored or finding).verdict
        if other != finding.verdict:
            line += f" (Under the {context.other_rule} scoring rule: {other}.)"
        lines.append(f"{line} {READING_FLAG}. {AUDIT_ADVICE}" if finding.flagged else line)
    return lines
