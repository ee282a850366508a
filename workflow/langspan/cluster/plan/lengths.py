"""The lengths of a study's prompts in a model's tokens, where the tokeniser and the corpus are at hand."""

from dataclasses import dataclass
from functools import cache
from itertools import product

from langspan.bookkeeping.planned import NotAtHand
from langspan.config import Study
from langspan.data.prompts import problem_ids
from langspan.models import checkpoints
from langspan.models.options import ModelOptions
from langspan.stages.activations import dump_prompts
from langspan.stages.inputs import Inputs
from langspan.study.settings import DumpSettings, Shard

NEAR = 32  # tokens from the limit within which a prompt is tokenised whole


@dataclass(frozen=True)
class Lengths:
    """`shared` of the `total` prompt tokens are worked examples that an earlier prompt has too.

    They are `counted` by the model's tokeniser, or else assumed.
    """

    total: int
    shared: int = 0
    overlong: tuple[str, ...] = ()
    counted: bool = False


class Ruler:
    """Measures prompts with one model's tokeniser, in one thinking mode. It may be `NotAtHand`."""

    def __init__(self, study: Study, model: str, thinking: bool | None) -> None:
        own = study.models[model]
        if own.server or not checkpoints.sizes_at_hand(own.path, own.revision):
            raise NotAtHand(model)
        from langspan.models.tokenizer import ChatTokenizer  # slow to import, and often not needed

        prompting = own.model_dump(include={"path", "revision", "chat_template", "reasoning_marks"})
        self.chat = ChatTokenizer(ModelOptions(thinking=thinking, local_files_only=True, **prompting))
        self._label, self._length = own.label, cache(lambda prompt: len(self.chat.encode(prompt)))

    def dump(self, settings: DumpSettings, inputs: Inputs) -> Lengths:
        """The lengths of the zero-shot prompts whose activations are stored."""
        total, overlong, ids = 0, [], problem_ids(inputs.rows(settings.role))
        for language, texts in dump_prompts(settings, inputs).items():
            for id_, length in zip(ids, map(self._length, texts), strict=True):
                total += length
                if length > self.chat.context:
                    overlong.append(self._fault(f"{settings.role} corpus", language, id_, length, 0))
        return Lengths(total, 0, tuple(overlong), counted=True)

    def shard(self, shard: Shard, inputs: Inputs) -> Lengths:
        """The lengths of a generation job's prompts.

        The worked examples are tokenised once, and not with each problem, unless a prompt is near the limit.
        """
        new = shard.decoding.max_new_tokens
        room, ids = self.chat.context - new, problem_ids(inputs.rows("eval"))
        prompt = inputs.prompts(shard.words).prompt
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
                    place = f"run {shard.run}, {condition}" if shard.run else shard.family
                    overlong.append(self._fault(place, language, ids[i], length, new))
        arms = shard.answering_arms
        return Lengths(total * arms, shared * arms, tuple(overlong), counted=True)

    def _fault(self, where: str, language: str, problem: str, length: int, new: int) -> str:
        sizes = f"{length:,} tokens" + (f" + {new:,} new" if new else "")
        return f"{self._label}, {where}, {language}, problem {problem}: {sizes} > {self.chat.context:,}"
