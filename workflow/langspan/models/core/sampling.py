"""The choice of the next token, shared by both engines."""

from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor

from langspan.data.generation import Decoding
from langspan.errors import InputError
from langspan.models.core.script_mask import BANNED, state_after
from langspan.models.core.work import Job, TokenRequest

_ONE = 2**32  # the likeliest token's weight; integer sums do not depend on the order of addition
_SHORTLIST = 256  # top-p nearly always ends among this many tokens, which saves a full sort


class Sampler:
    """Chooses a job's tokens. It follows each request's random stream, and its state under the job's mask."""

    def __init__(self, job: Job, requests: Sequence[TokenRequest], device: torch.device) -> None:
        self._job, self._streams = job, {request: Random(request.seed) for request in requests}
        for request, stream in self._streams.items():
            for _ in request.output:  # each token so far has taken one draw
                stream.random()
        if job.mask is not None:
            self._states = {request: state_after(job.mask, request.output) for request in requests}
            self._banned = torch.from_numpy(job.mask == BANNED).to(device)

    def __call__(self, logits: Tensor, requests: Sequence[TokenRequest]) -> list[int]:
        """The next token of each of these requests, from its row of `logits`."""
        job, streams = self._job, [self._streams[request] for request in requests]
        if job.watched:
            for request, watched in zip(requests, logits[:, job.watched].tolist(), strict=True):
                request.logits.append(watched)
            return [job.prompts[request.prompt][-1] for request in requests]
        if job.mask is None:
            return next_tokens(logits, job.decoding, streams)
        states = [self._states[request] for request in requests]
        banned = self._banned[states].to(logits.device)
        tokens = next_tokens(logits.masked_fill(banned, -torch.inf), job.decoding, streams)
        self._states.update(zip(requests, job.mask[states, tokens].tolist(), strict=True))
        return tokens


def next_tokens(logits: Tensor, decoding: Decoding, streams: Sequence[Random]) -> list[int]:
    """A token for each row of `logits` (rows, vocabulary). Sampling takes one draw from the row's stream."""
    best, tokens = logits.max(dim=-1)
    if not best.isfinite().all():
        raise InputError("The model's logits are not finite: check its weights and the edits' strength.")
    if decoding.greedy:
        return tokens.tolist()
    scores = (logits.float() - best.float()[:, None]) / decoding.temperature
    weights = (scores.exp() * _ONE).long()
    if 0 < decoding.top_k < weights.shape[1]:
        weights *= logits >= logits.topk(decoding.top_k).values[:, -1:]
    if decoding.top_p < 1:
        weights *= weights >= _nucleus_floor(weights, decoding.top_p)
    totals = weights.cumsum(dim=-1)
    draws = torch.tensor([[stream.random()] for stream in streams], dtype=torch.float64, device=totals.device)
    return torch.searchsorted(totals, (draws * totals[:, -1:]).long(), right=True)[:, 0].tolist()


def _nucleus_floor(weights: Tensor, top_p: float) -> Tensor:
    """The least weight in each row's smallest set of tokens that holds `top_p` of the mass."""
    needed = weights.sum(dim=-1, keepdim=True).double() * top_p
    ranked = weights.topk(min(_SHORTLIST, weights.shape[1])).values
    if (ranked.sum(dim=-1, keepdim=True).double() < needed).any():
        ranked = weights.sort(descending=True).values
    return ranked.gather(1, (ranked.cumsum(dim=-1).double() < needed).sum(dim=-1, keepdim=True))
