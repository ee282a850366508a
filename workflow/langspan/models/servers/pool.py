"""The loop of every server's backend: calls are made side by side, and each reply is saved for a retry."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langspan.data.generation import Response
from langspan.models.backend import Finished
from langspan.storage import PathLike
from langspan.storage.progress import Progress
from langspan.terminal import progress_bar


def answer_all(
    names: Sequence[str],
    connect: Callable[[Path], AbstractContextManager[Callable[[int], Any]]],
    read: Callable[[int, Any], Response],
    *,
    folder: PathLike | None,
    settings: Any,
    workers: int,
) -> Iterator[Finished]:
    """Answer the requests, one for each of `names`. Those of one name, such as equal prompts, share a call.

    `connect(folder)` is entered only if a reply is not saved there under these `settings`. It gives a
    function from a request's index to JSON data, which `read` turns into the response. The data is None
    where the server gave nothing: that is not saved, so a later job asks again.
    """
    askers = defaultdict(list)
    for index, name in enumerate(names):
        askers[name].append(index)

    def answered(name: str, data: Any) -> Finished:
        response = read(askers[name][0], data)
        return [(index, response) for index in askers[name]]

    with ExitStack() as stack:
        folder = Path(folder or stack.enter_context(TemporaryDirectory()))
        progress = Progress(folder, settings)
        saved = {name: data for name in askers if (data := progress.load(name)) is not None}
        if saved:
            yield [pair for name, data in saved.items() for pair in answered(name, data)]
        if len(saved) == len(askers):
            return
        call = stack.enter_context(connect(folder))

        def complete(name: str) -> tuple[str, Any]:
            if (data := call(askers[name][0])) is not None:
                progress.save(name, data)
            return name, data

        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)  # a failure is reported at once
        futures = [pool.submit(complete, name) for name in askers if name not in saved]
        for future in progress_bar(as_completed(futures), "responses", total=len(futures)):
            yield answered(*future.result())
