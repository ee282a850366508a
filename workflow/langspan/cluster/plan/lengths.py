"""The lengths of a study's prompts in a model's tokens, where the tokeniser and the corpus are at hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal

from langspan.config import Study
from langspan.corpora import corpus_files, load_corpus, load_examples
from langspan.data.prompts import NATIVE, Prompts
from langspan.models import checkpoints
from langspan.models.options import ModelOptions
from langspan.study.settings import Shard

Role = Literal["fit", "eval"]
NEAR = 32  # tokens from the limit within which a prompt is tokenised whole


@dataclass(frozen=True)
class Lengths:
    """`shared` of the `total` prompt tokens are worked examples that an earlier prompt has too."""

    total: int
    shared: int = 0
    overlong: tuple[str, ...] = ()


class Corpus:
    """The problems of one of a study's corpora."""

    def __init__(self, study: Study, role: Role) -> None:
        own, languages = getattr(study.corpora, role), study.languages
        rows = load_corpus(languages=languages, **study.corpus_settings(role))
        self.role, self.rows = role, rows
        self.ids: list[str] = rows["id"].unique(maintain_order=True).to_list()
        self.prompts = Prompts.of(rows, load_examples(own.source, languages), study.words(languages))

    @classmethod
    def at_hand(cls, study: Study, role: Role) -> "Corpus | None":
        problems, examples = corpus_files(getattr(study.corpora, role).source, study.languages)
        return cls(study, role) if all(file.exists() for file in problems + examples) else None


class Ruler:
    """Measures prompts with one model's tokeniser, in one thinking mode."""

    def __init__(self, study: Study, model: str, thinking: bool | None) -> None:
        from langspan.models.tokenizer import ChatTokenizer  # slow to import, and often not needed

        own = study.models[model]
        prompting = own.model_dump(include={"path", "revision", "chat_template", "reasoning_marks"})
        self._chat = ChatTokenizer(ModelOptions(thinking=thinking, local_files_only=True, **prompting))
        self._label, self.render = own.label, self._chat.render
        self._length = cache(lambda prompt: len(self._chat.encode(prompt)))
        self.opens_reasoning = self._chat.opens_reasoning("")

    @classmethod
    def at_hand(cls, study: Study, model: str, thinking: bool | None) -> "Ruler | None":
        own = study.models[model]
        at_hand = not own.server and checkpoints.sizes_at_hand(own.path, own.revision)
        return cls(study, model, thinking) if at_hand else None

    def dump(self, corpus: Corpus, languages: Sequence[str]) -> Lengths:
        """The lengths of the zero-shot prompts whose activations are stored, in these languages."""
        total, overlong = 0, []
        for language in languages:
            for i, problem in enumerate(corpus.prompts.problems[language]):
                text = problem if corpus.role == "fit" else corpus.prompts.prompt(NATIVE, language, i, 0)
                total += (length := self._length(text))
                if length > self._chat.context:
                    overlong.append(self._fault(f"{corpus.role} corpus", language, corpus.ids[i], length, 0))
        return Lengths(total, 0, tuple(overlong))

    def shard(self, corpus: Corpus, shard: Shard, where: str) -> Lengths:
        """The lengths of a generation job's prompts. `where` names it in a fault, unless it is a run's.

        The worked examples are tokenised once, and not with each problem, unless a prompt is near the limit.
        """
        new = shard.decoding.max_new_tokens
        room, prompt = self._chat.context - new, corpus.prompts.prompt
        total, shared, overlong = 0, 0, []
        for condition, language in product(shard.conditions, shard.languages):
            whole, bare = (self._length(prompt(condition, language, 0, n)) for n in (shard.examples, 0))
            shared += (whole - bare) * (len(shard.problems) - 1)
            for i in shard.problems:
                length = whole - bare + self._length(prompt(condition, language, i, 0))
                if abs(length - room) < NEAR:
                    length = self._length(prompt(condition, language, i, shard.examples))
                total += length
                if length > room:
                    place = f"run {shard.run}, {condition}" if shard.run else where
                    overlong.append(self._fault(place, language, corpus.ids[i], length, new))
        return Lengths(total * shard.answering_arms, shared * shard.answering_arms, tuple(overlong))

    def _fault(self, where: str, language: str, problem: str, length: int, new: int) -> str:
        sizes = f"{length:,} tokens" + (f" + {new:,} new" if new else "")
        return f"{self._label}, {where}, {language}, problem {problem}: {sizes} > {self._chat.context:,}"
