"""How a text names an option: by the text that the question gives it, or by its letter.

Letters are told from words of one letter, and from options that the text rules out.
"""

import re
import string
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import regex
from more_itertools import split_when

from langspan.scoring.phrases import LETTER, NEGATION, NEGATION_AFTER, OR, Phrases
from langspan.scoring.tasks.choice.stance import BECAUSE
from langspan.scoring.tasks.text.matching import holds, is_same

_ALPHABETS = (  # how options are lettered; the word lists here are model-written
    "А Б В Г Д Е Ж З И К",
    "а б в г д",
    "Α Β Γ Δ Ε",
    "α β γ δ",
    "أ ب ج د ه",
    "ا",
    "الف",
    "א ב ג ד ה",
    "क ख ग घ ङ",
    "अ ब स द",
    "ए बी सी डी",
    "ক খ গ ঘ ঙ",
    "এ বি সি ডি",
    "ఎ బి సి డి",
    "ก ข ค ง จ",
    "ა ბ გ დ",
    "ሀ ለ ሐ መ",
    "甲 乙 丙 丁 戊",
    "ア イ ウ エ オ",
    "가 나 다 라 마",
)
_NATIVE = {name: string.ascii_uppercase[n] for row in _ALPHABETS for n, name in enumerate(row.split())}
_LOOKALIKES = {"В": "B", "С": "C", "Е": "E"}  # Cyrillic letters that models write for Latin ones
_ALSO_WORDS = {*string.ascii_lowercase, *"AEIOUYАВИКСавאاएএ가나다라마甲乙丙丁戊αβγδ"}
_AFTER_IS = "(?<=[はが是为為选選]|ข้อ)"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"
_SUFFIX = r"(?<=[A-H])(?:['’][dnsty][aeiıuü]|-d[iıuü]r)"  # as Turkic languages join it: A'dır, but not C'est
_CANDIDATE = regex.compile(
    rf"(?<![[\w\\°^/]--[_{_UNSPACED}]]|\w['’.-])[A-Za-z]"
    rf"(?![[\w]--[_{_UNSPACED}]]|(?!{_SUFFIX})['’.-][A-Za-z0-9]|[_^(+=]| [=≈≤≥])"
    rf"|(?:(?<!\w)|{_AFTER_IS})(?:{'|'.join([*_NATIVE, *_LOOKALIKES])})"
    r"(?=\W|$|です|だ|입니다|이다|번)",
    regex.V1,
)
OPTION_WORD = re.compile(
    r"(?i:(?=[oclabpsвবवఎاگ选選선옵ตข])"  # rules out most places at once
    rf"(?:(?<!{LETTER})(?:option|choice|letter|opción|opção|opzione|alternativa|letra|choix|lettre|buchstabe"
    rf"|вариант|варіант|chaguo|pilihan|seçenek|optie|opcja|বিকল্প|विकल्प|ఎంపిక|الخيار|گزینه)(?!{LETTER})"
    r"|选项|選項|選択肢|选择?|선택지|옵션|ตัวเลือก|ข้อ))"
)
_NAMED = re.compile(rf"{OPTION_WORD.pattern}[ *(\[\"']{{0,4}}\Z")
_NAMED_AFTER = re.compile(r"[*)]{0,3} ?(?:选项|選項|项|項|옵션|şıkkı|seçeneği)")
_CLOSED = re.compile(r"[*_`\"'”»」】\]}$]| *(?:[\n.,:;。、।!()<]|[-–—] |\Z|です|だ|입니다|이다|번)")
_SENTENCE_START = re.compile(r"(?:\A|[\n.!?:\"“«¿¡])[\s*_#>(-]*\Z")
_SET_OFF = re.compile(r"(?:\A|[:\n]|(?<![A-Za-z])[(\[{*])\W{0,3}\Z")
_BECAUSE = re.compile(rf"(?i) (?:{BECAUSE})\b")
_PARTICLE = re.compile(r"[가이는은] ")
_THING = re.compile(r"(?i)(?:vitamin[ae]?|hepatitis|hépatite|type|tipo|typ|витамин|维生素|ビタミン) ?\Z")
_RULED_OUT = re.compile(rf"(?i)(?:{NEGATION})(?: la| l['’])? ?(?:{OPTION_WORD.pattern})?[ *(]{{0,4}}\Z")
_IS_WRONG = re.compile(
    rf"(?i)[*)]{{0,3}}(?:选项)? ?"
    r"(?:(?:is|ist|es|est) (?:not|nicht|wrong|falsch|fals[ao]|fau(?:x|sse)|incorrect)"
    rf"|isn['’]t|no es|n['’]est pas|неверн|不对|不正确|错误|{NEGATION_AFTER})"
)
_EITHER = re.compile(rf"(?i)[*) ]{{0,4}}(?:{OR}|o|au|and|und|y|et|и|和|と|や|및|[,/、&・･·])[*( ]{{0,4}}")
_ITEM = re.compile(r"\*{0,2}(?: ?[):]|[.、])\*{0,2} ?\S")
_LATEX = re.compile(r"\\(?:text|math)(?:bf|rm|it)?(?=\{)|\\[()\[\]]")
_CIRCLED = re.compile("[①-⑩](?<![①-⑩].)(?![①-⑩])")  # several together number statements, not options
# `$A$ is` and `the capacity (C) is` go on in words.
_VARIABLE = re.compile(r"\$ ?[^\W\d]|\) ?[^\W\d가-힣ぁ-ん]")
_NAME = "|".join([*_NATIVE, "[A-Ja-j]"])
# An echo of a prompt's `(A / B / C / D)`, which asserts none of them.
_MENU = re.compile(rf"(?<!\w)\(?(?:{_NAME})(?: {{0,3}}/ {{0,3}}(?:{_NAME})){{3,9}}(?!\w) ?\)")
_NUMBERED = {str(n): letter for n, letter in enumerate("ABCDEFGHI", 1)}
_OPTIONS = {letter: letter.upper() for letter in string.ascii_letters} | _NATIVE | _NUMBERED
_LISTED = re.compile(
    rf"(?:(?<!\S)[-*(\[]{{0,3}}|(?<=[^\x00-\u0dff])\(?)({'|'.join(_OPTIONS)}) ?[.):、\]]\**(?!\d) *"
)
_LAST = 6000  # characters of a prompt that hold its own problem's options


class Letter(NamedTuple):
    """A mention of an option."""

    start: int
    end: int
    option: str
    closed: bool  # punctuation or markup follows
    clear: bool  # it can be nothing else
    named: bool  # it comes with a word for 'option'
    labels: bool  # a text follows it as in a list: `B. Paris`
    small: bool  # in lower case


def _in_plain_letters(text: str) -> str:
    """The text with full-width and circled letters as plain ones, and without LaTeX's fonts."""
    lettered = _CIRCLED.sub(lambda number: f"({string.ascii_uppercase[ord(number[0]) - ord('①')]})", text)
    return _LATEX.sub("", unicodedata.normalize("NFKC", lettered))


class Letters:
    """Finds the mentions of options in one text."""

    def __init__(self, text: str, phrases: Phrases) -> None:
        text = _in_plain_letters(text)
        text = _MENU.sub("", text) if "/" in text else text
        self.text, self._verb = text.rstrip(), phrases.verb
        # Cyrillic В is the third option, unless the text letters its options in Latin.
        latin = re.search(r"(?m)^\W{0,4}[ACDС][.)]", text) and not re.search(r"\b[БГ]\b", text)
        self._options = _NATIVE | (_LOOKALIKES if latin else {"С": "C"})
        self._read = cache(self._letter)

    def between(self, start: int, end: int) -> list[Letter]:
        """The mentions that start in a span, less the options that the text rules out."""
        places = (match.span() for match in _CANDIDATE.finditer(self.text, start, end + 10))
        letters = (self._read(first, last) for first, last in places if first < end)
        return [letter for letter in letters if letter]

    def is_hedged(self, letter: Letter) -> bool:
        """Whether the letter is one of several, as in `A or B`."""
        for match in _CANDIDATE.finditer(self.text, letter.end, letter.end + 20):
            other = self._read(*match.span())
            if other and other.option != letter.option:
                between = self.text[letter.end : other.start]
                return bool(_EITHER.fullmatch(between)) and (other.closed or bool(re.search(OR, between)))
        return bool(re.match(r"/[A-J]\b", self.text[letter.end : letter.end + 3]))

    def starts_list(self, letter: Letter) -> bool:
        """Whether the letter is the first of a list of the options, with the second next to it."""
        listed = self.in_lists(self.between(letter.start, letter.start + 600))
        if listed[:1] != [letter]:
            return False
        lines = sum(bool(line.strip()) for line in self.text[letter.start : listed[1].start].split("\n")[:-1])
        opens_line = not self.text[: letter.start].rpartition("\n")[2].strip(" *-(")
        return len(listed) > 2 or lines == 0 or (lines == 1 and opens_line)

    def in_lists(self, letters: Sequence[Letter]) -> list[Letter]:
        """The mentions that are items of a list `A. … B. … C. …`."""
        items = (letter for letter in letters if letter.labels)
        runs = split_when(items, lambda a, b: ord(b.option) != ord(a.option) + 1 or a.small != b.small)
        return [letter for run in runs if len(run) > 1 and run[0].option == "A" for letter in run]

    def _letter(self, start: int, end: int) -> Letter | None:
        text, name = self.text, self.text[start:end]
        before = text[max(start - 24, 0) : start]
        if _THING.search(before) or _RULED_OUT.search(before) or _IS_WRONG.match(text, end):
            return None
        closed = bool(_CLOSED.match(text, end))
        named = bool(_NAMED.search(before) or _NAMED_AFTER.match(text, end))
        verb = self._verb.match(text, end + (text[end : end + 1] == " "))
        goes_on = bool(verb or _BECAUSE.match(text, end) or _PARTICLE.match(text, end))
        clear = closed or named or (goes_on and not name.islower() and name != "I")
        capital = name.isupper() and name != "I" and not _SENTENCE_START.search(before)
        if name in _ALSO_WORDS and not (clear or capital):
            return None
        is_enclosed = before[-1:] in ("$", "(") and _VARIABLE.match(text, end)
        in_sentence = is_enclosed and not _SET_OFF.search(before[:-1])
        is_word = (name.islower() or name == "I") and not _SET_OFF.search(before)
        if (in_sentence or is_word) and not named:
            clear = False  # a variable or a pronoun, more likely
        labels = bool(_ITEM.match(text, end)) and not in_sentence
        option = self._options.get(name, name.upper())
        return Letter(start, end, option, closed, clear, named, labels, name.islower())


@lru_cache(maxsize=1024)
def options_in(question: str) -> dict[str, str]:
    """The text of each option, by letter. A prompt's own options are its last; none if it lists none."""
    text = _in_plain_letters(unicodedata.normalize("NFC", question[-_LAST:]))
    runs: list[list[re.Match[str]]] = []
    for item in _LISTED.finditer(text):
        if _OPTIONS[item[1]] == "A":
            runs.append([item])
        elif run := next((run for run in reversed(runs[-3:]) if _follows(item, run[-1])), None):
            run.append(item)
    lists = [run for run in runs if len(run) > 1]
    lettered = [run for run in lists if not run[0][1].isdigit()]  # numbers may count a question's statements
    run = (lettered or lists or [[]])[-1]
    ends = [*(item.start() for item in run[1:]), len(text)]
    return {
        _OPTIONS[item[1]]: text[item.end() : end].strip().partition("\n")[0]
        for item, end in zip(run, ends, strict=False)
    }


def option_given(sentence: str, options: Mapping[str, str], language: str) -> str | None:
    """The one option whose text the sentence is or holds. Of `Paris` and `near Paris`, the longer counts."""
    texts = {letter: text for letter, text in options.items() if text}
    same = [letter for letter, text in texts.items() if is_same(sentence, text, language)]
    held = same or [letter for letter, text in texts.items() if holds(sentence, text, language)]
    longest = [a for a in held if not any(a != b and holds(texts[b], texts[a], language) for b in held)]
    return longest[0] if len(longest) == 1 else None


def _follows(item: re.Match[str], before: re.Match[str]) -> bool:
    alike = (item[1].isdigit(), item[1].islower()) == (before[1].isdigit(), before[1].islower())
    return alike and ord(_OPTIONS[item[1]]) == ord(_OPTIONS[before[1]]) + 1
