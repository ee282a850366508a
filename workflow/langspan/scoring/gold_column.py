"""A file's column of gold answers, in which one answer can show how another is to be read."""

import re
from collections.abc import Iterable

from langspan.data.gold import OPTION_LETTERS, Gold, half_width, read_gold
from langspan.errors import InputError, SettingError, log
from langspan.scoring.tasks import task_gold, task_named

_EITHER = re.compile(r"\D{0,3}[1-9]\d{0,2}([.,])\d{3}\D{0,3}")
_DECIMAL = re.compile(r"([.,])(?:\d\d?|\d{4,})\D{0,3}$|(?<![\d.,])0([.,])\d")
_OPTION_NUMBER = re.compile(r"(\d\d?)(?:\.0+)?")
_FIRST_OPTIONS = {"correct_answer_num": 1, "answer_index": 0}  # Belebele's column, and MMLU-ProX's


class Golds:
    """Reads the gold answers of one file, whose other answers may show how it writes numbers.

    `8.000` can be 8 or 8000, and option `1` can be A or B: the file or the user must say which.
    `continental`: a spreadsheet whose decimal mark may be a comma saved the file. `column` holds the answers.
    """

    def __init__(
        self,
        values: Iterable[object],
        task: str = "number",
        *,
        decimal_mark: str | None = None,
        first_option: int | None = None,
        continental: bool = False,
        column: str = "",
    ) -> None:
        if decimal_mark not in (None, ".", ","):
            raise InputError(f"--decimal-mark must be '.' or ',', not {decimal_mark!r}.")
        texts = {str(value).strip()[:100]: isinstance(value, str) for value in values}
        typed = (text for text, is_text in texts.items() if is_text)
        self._shown = {found[1] or found[2] for text in typed if (found := _DECIMAL.search(text))}
        self._task, self._mark, self._continental = task_named(task), decimal_mark, continental
        self._first = first_option
        if first_option is None and self._task.has_options:
            self._first = _first_option(texts, column)

    def read(self, value: object) -> Gold:
        typed = half_width(value).strip() if isinstance(value, str) else ""
        if self._task.numeric and (found := _EITHER.fullmatch(typed)):
            value = self._unambiguous(found[0], found[1])
        elif self._task.has_options and (found := _OPTION_NUMBER.fullmatch(str(value).strip())):
            value = self._option(int(found[1]))
        return task_gold(value, self._task)

    def _unambiguous(self, text: str, mark: str) -> str:
        task_gold(text, self._task)
        if self._mark:
            return text.replace(mark, "." if mark == self._mark else "")
        round_or_local = self._continental or bool(re.search(r"0\D*$", text))
        if "," in self._shown or (mark == "." and "." not in self._shown and round_or_local):
            whole, decimal = read_gold(text.replace(mark, "")), read_gold(text.replace(mark, "."))
            raise SettingError(f"the gold answer {text!r} can be {whole:g} or {decimal:g}", "decimal_mark")
        return text

    def _option(self, number: int) -> object:
        if not (self._first or 0) <= number < len(OPTION_LETTERS):
            return number
        if self._first is None:
            either = f"option {OPTION_LETTERS[number]} or {OPTION_LETTERS[number - 1]}"
            raise SettingError(
                f"the gold answer {number}, unless the task is number, can be {either}", "first_option"
            )
        return OPTION_LETTERS[number - self._first]


def _first_option(golds: Iterable[str], column: str) -> int | None:
    """The number of option A, where a file's answers or their column's name show it."""
    numbers = {int(found[1]) for gold in golds if (found := _OPTION_NUMBER.fullmatch(gold))}
    first = _FIRST_OPTIONS.get(column.rpartition(".")[2].strip().casefold())
    if first is None and (0 in numbers or numbers == {1, 2, 3, 4}):
        first = min(numbers)
        log.warning("The gold answers are numbers of options; reading %d as A.", first)
    return first
