"""The claims and their verdicts as a table."""

from dataclasses import replace

import polars as pl

from langspan.presentation import Context
from langspan.presentation.claims import Finding, judge
from langspan.presentation.tables.layout import Table, label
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
