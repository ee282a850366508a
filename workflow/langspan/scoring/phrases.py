"""Where a response announces its answer, in a box, a tag or words, and where it starts another problem."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping

import regex

from langspan.data.languages import Language

# A letter of a script that puts spaces between words and no prefixes on them.
LETTER = r"[A-Za-z\u00c0-\u052f\u1e00-\u1eff\u0900-\u0963\u0980-\u09e5\u0c00-\u0c65]"
_EDGE = rf"(?!(?<={LETTER}){LETTER})"  # a word can start or end here, as between 是 and B
REACH = 300  # characters that count as one sentence at most: this bound keeps time linear
MOST = 200  # boxes, phrases or labels that are looked at
_MARKUP = re.compile(r"(?:[\s*_`\"'“”«»「」【】>#{$€£¥₹৳฿￥(\[:=—、,，]|[-–](?= )|\\[(\[]){0,40}+")
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BRACE = re.compile(r"\\.|[{}]")
_MORE_ACCENTS = regex.compile(r"[\p{M}\uff9e\uff9f]{30}\K[\p{M}\uff9e\uff9f]+")
_TAG = re.compile(r"<answer>")
SENTENCE_END = re.compile(
    r"[\n。！？।]|[!?](?!\w)|</|\.(?=\s|$)(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|Rs|ca)\.)(?<!\b(?:Mrs|Ksh)\.)"
)
# Model-written, for the paper's languages and a few more.
NEGATION = (
    r"\b(?:not|isn['’ ]?t|wasn['’ ]?t|neither|nor|nicht|kein\w{0,2}|no (?:es|era|fue)|pas|não|non|не"
    r"|sio|siyo)\b|不是|并非|不选|ไม่ใช่"
)
NEGATION_AFTER = r"では(?:な|あり)|じゃな|\u09a8\u09af\u09bc|కాదు"
OR = r"\b(?:or|oder|ou|или|либо)\b|(?<= )বা |లేదా|或者?|还是|または|หรือ"


def composed(text: str) -> str:
    """The text with each accent and its letter as one character (NFC), as replies are read.

    A letter keeps 30 accents at most, since putting them in order takes quadratic time.
    """
    return text if text.isascii() else unicodedata.normalize("NFC", _MORE_ACCENTS.sub("", text))


def any_of(words: Iterable[str]) -> str:
    """A pattern for any of `words`, longest first, in which a space or hyphen stands for either."""
    ordered = sorted(set(map(composed, words)), key=lambda word: (-len(word), word))
    return f"(?:{'|'.join('[ -]'.join(map(re.escape, re.split('[ -]', w))) for w in ordered) or '(?!)'})"


class Phrases:
    """The answer phrases of several languages at once: a response that drifts still states its answer."""

    def __init__(self, languages: Mapping[str, Language]) -> None:
        self.languages = languages
        rows = languages.values()
        keywords = [row.keyword for row in rows if row.keyword]
        synonyms = [word for row in rows for word in row.synonyms]
        headings = [word for row in rows for word in row.headings]
        unlinked = (word for row in rows if not row.links for word in (row.keyword, *row.synonyms))
        self._unlinked = {composed(word).casefold() for word in unlinked if word}
        # A look-ahead for the words' first letters rules out most places at once.
        initials = re.escape("".join(sorted({composed(word)[0] for word in keywords + synonyms + headings})))
        self._keyword = re.compile(
            rf"(?i)(?=[{initials}])(?:(?P<heading>{any_of(headings)})"
            rf"|{_EDGE}(?:{any_of(keywords)}|(?P<synonym>{any_of(synonyms)})){_EDGE})"
        )
        links = any_of(word for row in rows for word in row.links)
        self.verb = re.compile(rf"(?i){_EDGE}{links}{_EDGE}")
        self._link = re.compile(
            rf"(?i)(?P<gap>[^\n\d.!?。।,，:：】\]]{{0,40}}?)"
            rf"(?:(?P<verb>{_EDGE}{links}{_EDGE})|[:：—=]|[-–] )"
            r"|[*_ 】\]]{0,4}\n|[】\]］〕]"
        )
        labels = [word for row in rows for word in row.question_labels]
        label = rf"{any_of(labels)}(?: ?\d{{1,3}})?[ *\u00a0\u202f]{{0,3}}[:：]"
        # As `Question:`. The group `line` is None for one in the middle of a line.
        self.question_label = re.compile(rf"(?im)(?:(?P<line>^[ *#>]{{0,6}})|(?<=[.。।]) ?){label}")
        options, answer = r"(?:\W{0,3}\w[.):、].*+\n++){2,10}", rf"\W{{0,3}}{any_of(keywords)} ?[:：]"
        self.unlabelled_question = re.compile(  # a line that asks, with options or `Answer:` under it
            rf"(?i)\n.++(?:(?<=[?？؟])\n++(?:{options}|{answer})|(?<![:：*])\n{options}{answer})"
        )

    def keywords(self, text: str) -> list[re.Match[str]]:
        """The last words for 'answer' in the text, less those in a heading such as 'step-by-step answer'."""
        return [keyword for keyword in latest(self._keyword, text) if not keyword["heading"]]

    def link(self, text: str, keyword: re.Match[str]) -> re.Match[str] | None:
        """The verb, colon or line break by which a keyword leads to an answer. The group `verb` tells."""
        link = self._link.match(text, keyword.end())
        gap = (link["gap"] or "").strip(" *_\"'】]") if link else ""
        if gap and keyword.groupdict().get("synonym") and not self.is_unlinked(keyword):
            return None  # short synonyms are also parts of other words
        return link if len(re.findall(r"[\u3040-\u9fff]", gap)) <= 3 else None

    def is_unlinked(self, keyword: re.Match[str]) -> bool:
        """Whether we lack the words for 'is' in the keyword's language."""
        return keyword[0].casefold() in self._unlinked

    def announcements(self, text: str) -> list[int]:
        """Where answers start: after `<answer>`, `Answer:` or `the answer is`. In order."""
        starts = [tag.end() for tag in latest(_TAG, text)]
        for keyword in self.keywords(text):
            if link := self.link(text, keyword):
                starts.append(link.end())
            elif self.is_unlinked(keyword):
                starts.append(keyword.end())
        return sorted(starts)


def latest(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """The pattern's last few matches."""
    return list(pattern.finditer(text))[-MOST:]


def boxes(text: str, reach: int = REACH) -> Iterator[tuple[int, int]]:
    r"""The span of what each of the last `\boxed{}` holds."""
    for box in latest(_BOX, text):
        depth = 1
        for brace in _BRACE.finditer(text, box.end(), box.end() + reach):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                yield box.end(), brace.start()
                break


def sentence_end(text: str, position: int) -> int:
    """Where the sentence that goes on at `position` ends."""
    end = SENTENCE_END.search(text, position, position + REACH)
    return end.start() if end else min(position + REACH, len(text))


def skip_markup(text: str, start: int, pattern: re.Pattern[str] = _MARKUP) -> int:
    """The position after `pattern`: by default, after spaces, emphasis, quotes, brackets and currency."""
    markup = pattern.match(text, start)
    return markup.end() if markup else start
