"""What a clause says of the option that it names: that it is right, that it is wrong, or neither.

The word lists are model-written. Where they lack a language, an option is told by its place in the reply.
"""

import re

from langspan.scoring.phrases import LETTER, NEGATION, NEGATION_AFTER, composed

BECAUSE = (
    "because|since|as|porque|weil|da|denn|car|parce|perché|потому|kwa sababu|karena|çünkü|vì|omdat|ponieważ"
)
_CLAUSE_END = re.compile(rf"(?i)[\n,;.!?。、।]| (?:{BECAUSE}|but|while|aber|pero|mais|tetapi|но) |因为|但|而")
_CLAUSE_START = re.compile(_CLAUSE_END.pattern.replace("|while", ""))
_CLAUSE_REACH = 70  # characters


def _words(spaced: str, unspaced: str) -> re.Pattern[str]:
    """`spaced` are whole words, and `unspaced` count anywhere."""
    return re.compile(composed(rf"(?<!{LETTER})(?:{spaced})(?!{LETTER})|{unspaced}"), re.IGNORECASE)


_RIGHT = _words(
    r"correct\w{0,2}|corret\w{1,2}|right|best|true|answer|most \w+|more (?:likely|plausible|\w+able)"
    r"|lebih (?:mungkin|masuk akal|logis)|(?:más|plus|più|mais) (?:proba|plausi)\w+|wahrscheinlich\w+"
    r"|richtig\w{0,2}"
    r"|korrekt\w{0,2}|zutreffend|stimmt|bonne|juste|mejor|giust[ao]|верн\w{1,3}|верен|правильн\w{1,3}|sahihi|benar"
    r"|tepat|paling|doğru\w{0,3}|đúng|juist|poprawn\w|prawidłow\w|सही|সঠিক",
    "正确|正確|是对|最符合|符合题|最合|最佳|正解|正し[いく]|適切|정답|맞습|맞다|옳|적절|ถูก|صحيح|సరైన",
)
_WRONG = _words(
    r"wrong|false|incorrect\w{0,2}|unlikely|less|falsch|fals[ao]|faux|fausse|moins|menos|weniger|sbagliat[ao]"
    r"|errad[ao]|неверн\w{0,3}|неправильн\w{1,3}|salah|kurang|yanlış\w{0,3}|sai|गलत|ভুল",
    "错|錯|不对|不正确|排除|誤|間違|틀|오답|ผิด|خاطئ|తప్పు",
)
_NOT = _words(
    rf"{NEGATION}|\w+n['’]t|cannot|no|ne|tidak|bukan|değil\w{{0,3}}|không|niet|nie|si|नहीं|না|لا|ليس\w?|غير",
    f"{NEGATION_AFTER}|不|没|无|未|ない|ません|아니|아닙|않|없|ไม่",
)
# The words before an option may say `I choose`.
CHOOSES = re.compile(
    r"(?i)(?:\b(?:choose|pick|select|go with|wähle|elijo|choisis|выбираю|pilih|memilih|chọn)"
    r"(?: \w{1,9})?|[选選][择擇]?|เลือก)[ *(:]{0,4}\Z"
)
# They may set it against the one that was chosen: `whereas B`, `than B`.
CONTRASTS = re.compile(
    r"(?i)\A\s*(?:while|whereas|während|mientras|tandis|mentre|sementara|sedangkan|тогда как)\b"
    r"|(?:\b(?:than|daripada|dibanding\w*|чем|\w+er als|(?:más|plus|più|mais) [\w ]+ (?:que|che|di))"
    r"(?: \w+){0,2}|比)[ *(]*\Z"
)
_OTHER = _words("other|andere|otra|autre|altra|outra|другой|lain|lainnya|if|wenn|jika|если", "另|如果|もし")
# The words before `… is B` may speak of the wrong option, the other one, or a case that is not.
SETS_ASIDE = re.compile(f"{_WRONG.pattern}|{_OTHER.pattern}", re.IGNORECASE)


def clause_after(text: str, position: int) -> str:
    return _CLAUSE_END.split(text[position : position + _CLAUSE_REACH], maxsplit=1)[0]


def clause_before(text: str, position: int) -> str:
    return _CLAUSE_START.split(text[max(position - _CLAUSE_REACH, 0) : position])[-1]


def denies(clause: str) -> bool:
    return bool(_NOT.search(clause) or _WRONG.search(clause))


def affirms(clause: str) -> bool:
    return bool(_RIGHT.search(clause)) and not denies(clause)
