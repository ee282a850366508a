"""The paper's claims, each judged on a study's own numbers by a fixed rule."""

from langspan.presentation.claims import generation, representation
from langspan.presentation.claims.verdicts import Claim, Finding
from langspan.presentation.context import Context
from langspan.presentation.views import Frames

CLAIMS = (*representation.CLAIMS, *generation.CLAIMS)


def judge(frames: Frames, context: Context) -> list[tuple[Claim, Finding]]:
    return [(claim, claim.test(frames, context)) for claim in CLAIMS]
