"""Finding the answer that a response states."""

from collections.abc import Mapping

from langspan.languages import Language
from langspan.scoring.paper import last_number


class AnswerFinder:
    def __init__(self, languages: Mapping[str, Language]) -> None:
        self._languages = languages

    def own_part(self, visible: str) -> str:
        return visible

    def find(self, visible: str, written_in: str, asked_in: str) -> tuple[float | None, str]:
        return last_number(visible), "last_number"
