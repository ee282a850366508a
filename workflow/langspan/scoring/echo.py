"""Replies that only repeat what the model was asked, and so are no reply."""

import re

from langspan.scoring.phrases import SENTENCE_END, Phrases, composed

_LABEL = re.compile(r"\W{0,9}[^\W\d]{1,15}[ *]{0,3}[:：]")  # as `Question:`
_NO_LETTERS = re.compile(r"[\W_]+")
_SHORTEST = 16  # bytes, which measure scripts more alike than letters do; less may recur by chance
_MOST_SENTENCES = 200


def is_echo(reply: str, question: str, prompt: str, phrases: Phrases, *, may_quote: bool) -> bool:
    """Whether all of a reply is copied from the question or the prompt, however often and however far.

    A copy may still answer: by a worked example's `The answer is 11`, or where a reply `may_quote`, by a
    passage's words or an option's. Those are echoes only if they ask something, or are half of the question.
    """
    sources = [_letters(text) for text in (question, prompt) if text]
    copy = _letters(reply) if sources else ""
    if len(copy.encode()) < _SHORTEST:
        return False
    if own_words(reply, question, prompt) and not _is_copied(copy, sources):
        return False
    if may_quote or phrases.announcements(reply):
        return bool(re.search("[?？؟]", reply)) or 2 * len(copy) >= len(sources[0])
    return True


def own_words(reply: str, question: str, prompt: str = "") -> str:
    """The reply less the sentences that it copies, and less any label that has nothing after it."""
    sources = [_letters(text) for text in (question, prompt)]
    own = []
    for sentence in SENTENCE_END.split(reply, _MOST_SENTENCES):
        label = _LABEL.match(sentence)
        said = _letters(sentence[label.end() :] if label else sentence)
        if said and not _is_copied(said, sources):
            own.append(sentence)
    return "\n".join(own)


def _is_copied(letters: str, sources: list[str]) -> bool:
    return len(letters.encode()) >= _SHORTEST and any(letters in source for source in sources)


def _letters(text: str) -> str:
    return _NO_LETTERS.sub("", composed(text).casefold())
