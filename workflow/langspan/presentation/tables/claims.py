"""The paper's claims with a study's evidence and verdicts: as a table, and in a line each."""

from dataclasses import replace

import polars as pl

from langspan.presentation import Context
from langspan.presentation.catalogue import RESCORED
from langspan.presentation.claims import Claim, Finding, generation, representation
from langspan.presentation.tables.layout import Table, label
from langspan.presentation.verdict import AUDIT_ADVICE, READING_FLAG
from langspan.presentation.views import Frames


def _under(rule: str, finding: Finding | None) -> dict[str, str | None]:
    return {
        f"verdict_{rule}": str(finding.verdict) if finding else None,
        f"evidence_{rule}": " ".join(finding.evidence) if finding else None,
    }


def claims(frames: Frames, context: Context) -> Table:
    """The paper's claims, each with this study's evidence and a verdict by a fixed rule."""
    data = pl.DataFrame(
        {
            "claim": claim.name,
            "statement": claim.statement,
            "verdict": str(finding.verdict),
            "evidence": " ".join(finding.evidence),
            "rule": claim.rule,
            **_under(context.other_rule, finding.rescored),
            **_under(context.rule, finding if finding.rescored else None),
            "flagged": finding.flagged,
        }
        for claim, finding in judge(frames, context)
    )
    other, notes = f"verdict_{context.other_rule}", []
    prose = [("Claim", "statement", 0.15), ("Verdict", "verdict", 0.11)]
    if data[other].count():
        prose.append((f"Under the {context.other_rule} rule", other, 0.11))
        notes.append(f"The verdict and evidence on responses are under the {context.rule} scoring rule.")
    prose += [("Evidence", "evidence", 0.3), ("Rule", "rule", 0.26)]
    columns = [replace(label(header, name), prose=share) for header, name, share in prose]
    verdict = pl.when("flagged").then(pl.col("verdict") + ", but flagged").otherwise("verdict")
    return Table(data, columns, notes, data.with_columns(verdict))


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
