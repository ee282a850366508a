"""Runs a dump's batches in order: saves each, skips those saved, and shrinks them when memory runs out."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from langspan.models.core.memory import halved, out_of_memory
from langspan.storage.progress import Progress


class Batch(NamedTuple):
    """Items that are computed and saved together. The result of `run` depends on no other batch."""

    items: Sequence[Any]
    run: Callable[[], Any]


def run_batches(
    items: Sequence[Hashable],
    plan: Callable[[Sequence[Any], int], Iterator[Batch]],
    budget: int,
    progress: Progress | None = None,
) -> Iterator[tuple[Sequence[Any], Any]]:
    """Yield each batch's items and result. `plan` cuts the pending items into batches under a budget.

    In bfloat16 a result depends on its batch. So the first budget is saved, and each result with the
    budget that it ran under: a retry then plans the very same batches, whatever memory it finds.
    """
    if progress:
        budget = progress.load("budget") or budget
        progress.save("budget", budget)
    pending, step = dict.fromkeys(items), 0
    while pending:
        for batch in plan(list(pending), budget):
            piece = progress.load(f"batch-{step}") if progress else None
            if piece is None:
                piece = _attempt(batch, budget)
                if progress and "result" in piece:
                    progress.save(f"batch-{step}", piece)
            if piece["budget"] != budget:
                budget = piece["budget"]
                break
            yield batch.items, piece["result"]
            step += 1
            for item in batch.items:
                del pending[item]


def _attempt(batch: Batch, budget: int) -> dict[str, Any]:
    """The batch's result, or only the smaller budget to plan again with."""
    try:
        return {"budget": budget, "result": batch.run()}
    except (RuntimeError, MemoryError) as error:
        if not out_of_memory(error):
            raise
    return {"budget": halved(budget)}  # outside the handler, whose traceback holds the batch's tensors
