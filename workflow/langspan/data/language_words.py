"""Languages as they appear inside names: of files, folders, tasks and problems."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from langspan.data.languages import Language, cldr_code, known_languages, language_code, split_script
from langspan.errors import InputError

# Scripts that data sets also write in lower case, as in `deu_latn`. Others, such as `thai`, are words too.
_SCRIPTS = (
    "latn|cyrl|arab|deva|hans|hant|beng|ethi|grek|hebr|jpan|hang|taml|telu|armn|geor|gujr|guru|knda|mlym"
)
_WORD = re.compile(rf"[A-Za-z]+(?:[_-](?:[A-Z][a-z]{{3}}|[A-Z]{{2}}|{_SCRIPTS})(?![A-Za-z]))?")
_HAS_SCRIPT = re.compile(rf"[_-]([A-Z][a-z]{{3}}|{_SCRIPTS})$")
_SEPARATORS = "_-./: "


class Mention(NamedTuple):
    """A language, and the slice of a name that stands for it."""

    code: str
    start: int
    end: int


class LanguageWords:
    """Finds the words of a name that stand for a language: `de`, `swa`, `deu_Latn`."""

    def __init__(self, languages: Mapping[str, Language]) -> None:
        self._languages, self._codes = languages, dict[str, str | None]()

    def code(self, word: str) -> str | None:
        """The language that a word stands for, if any.

        Many ordinary words are some language's code, so one that we cannot identify counts only with its
        script.
        """
        if word not in self._codes:
            self._codes[word] = None
            with suppress(InputError):
                code = language_code(word, self._languages)
                is_known = code in self._languages or cldr_code(code) in known_languages()
                self._codes[word] = code if is_known or _HAS_SCRIPT.search(word) else None
        return self._codes[word]

    def mentions(self, name: str) -> Iterator[Mention]:
        position = 0
        while found := _WORD.search(name, position):
            start, position = found.span()
            if not (code := self.code(found[0])):  # perhaps two words, as in `mgsm_DE`
                position = start + len(re.split("[_-]", found[0])[0])
                code = self.code(name[start:position])
            if code:
                yield Mention(code, start, position)

    def without(self, name: str, code: str) -> str:
        """The name less its last mention of a language: `7` for `de_7`, and `top-7` for `top-de-7`."""
        language = split_script(code)[0]
        found = [mention for mention in self.mentions(name) if split_script(mention.code)[0] == language]
        return cut(name, found[-1]) if found else name

    def by_contrast(self, names: Sequence[str]) -> list[str | None]:
        """Each name's language, where another name differs from it only in naming another language.

        A lone `no_cot` or `run` is no evidence of Norwegian or Rundi. Digits do not count as a difference.
        """
        options = {name: list(self._rests(name)) for name in names}
        codes: dict[str, set[str]] = {}
        for rests in options.values():
            for code, rest in rests:
                codes.setdefault(rest, set()).add(code)
        shown = ({code for code, rest in options[name] if len(codes[rest]) > 1} for name in names)
        return [found.pop() if len(found) == 1 else None for found in shown]

    def _rests(self, name: str) -> Iterator[tuple[str, str]]:
        """What is left without one mention of a language, and without all of them."""
        found = list(self.mentions(name[:1000]))
        for mention in found:
            rest = name
            for other in reversed([other for other in found if other.code == mention.code]):
                rest = f"{rest[: other.start]}*{rest[other.end :]}"
            for text in (rest, f"{name[: mention.start]}*{name[mention.end :]}"):
                yield mention.code, re.sub(r"\d+", "", text)


def cut(name: str, mention: Mention) -> str:
    """The name without a mention and the separator beside it."""
    before, after = name[: mention.start], name[mention.end :]
    return before.rstrip(_SEPARATORS) + after if before else after.lstrip(_SEPARATORS)
