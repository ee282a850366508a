"""The one interface through which a study generates, whether the model is local or behind a server."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence

from langspan.data.generation import BASELINE, Decoding, Request, Response
from langspan.edit import Edits
from langspan.errors import InputError
from langspan.storage import PathLike

Arms = Mapping[str, Edits]  # an arm's name → block → edit
Finished = list[tuple[int, Response]]  # each response with the index of its request


class Backend(ABC):
    """A loaded model, or a connection to one."""

    @abstractmethod
    def generate(
        self,
        requests: Sequence[Request],
        arms: Arms,
        decoding: Decoding,
        progress_folder: PathLike | None,
        *,
        max_rows: int | None = None,
    ) -> Iterator[Finished]:
        """Answer every request exactly once, yielding responses as soon as they finish, in any order.

        `baseline` is unedited unless `arms` says otherwise. A second call with the same `progress_folder`
        goes on from where a killed one stopped, with any of its requests. `max_rows` caps a batch's requests.
        """

    @abstractmethod
    def ran_on(self) -> dict[str, str]:
        """The resolved `device`, `dtype` and `engine`, for stamps."""

    def close(self) -> None:  # noqa: B027
        """Stop any process that it has started."""


def edits_of(arm: str, arms: Arms) -> Edits:
    """The edits of an arm that a request names. `baseline` has none, unless `arms` gives it some."""
    return arms.get(arm, {}) if arm == BASELINE else arms[arm]


def refuse_edits(requests: Sequence[Request], arms: Arms) -> None:
    """For a backend that only sends prompts to a server."""
    edited = [r.arm for r in requests if edits_of(r.arm, arms)]
    if edited:
        raise InputError(f"A server cannot apply the edits of {edited[0]}: run edits without `server`.")
    if held := [r.arm for r in requests if r.prefix or r.script or r.neurons or r.adapter]:
        raise InputError(f"A server cannot apply the prefix, script, neurons or adapter of {held[0]}.")


def in_order(finished: Iterable[Finished]) -> list[Response]:
    """Wait for all of a `Backend.generate`, and list its responses in the order of the requests."""
    responses = {index: response for part in finished for index, response in part}
    return [responses[index] for index in range(len(responses))]
