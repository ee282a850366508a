"""Responses: each is known by a key of all that made it, and generated only if the store lacks that key.

A *shard* is the share of a study's responses that one job generates.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from langspan.data.generation import ADAPTER_FILES, BASELINE, Request, Response, stream_seed
from langspan.errors import InputError, log
from langspan.models.backend import Backend
from langspan.models.opening import open_backend
from langspan.models.servers.chat import as_reasoning, cut_unmarked, starts_in_reasoning
from langspan.scoring.records import FORCED
from langspan.stages import keys
from langspan.stages.arms import ArmEdits, arm_neurons, sketch
from langspan.stages.inputs import Inputs, Work
from langspan.stages.models import opening
from langspan.stages.servers import confirm_serving, note_serving
from langspan.storage import PathLike, write_rows
from langspan.storage.digests import files_digest
from langspan.storage.engines import by_condition, engine_names
from langspan.storage.provenance import Ran, distinct
from langspan.storage.responses import STORED, ResponseStore, Row, response_place, stored_row
from langspan.storage.store import FOLDERS
from langspan.study.arms.arm import arm_request
from langspan.study.arms.translate import Step, translation_steps
from langspan.study.settings import ArmSettings, Shard

LABELS = {"id": pl.String, "language": pl.String, "condition": pl.String, "run": pl.String, "seed": pl.Int64}


@dataclass(frozen=True)
class Asked:
    """One response that a job must have. `labels` are its values of `LABELS`.

    `setup` is the key of its model and decoding. An arm with an adapter has its own.
    """

    key: str
    setup: str
    request: Request
    labels: tuple[Any, ...]
    problem: str

    @property
    def folder(self) -> str:
        """Where it lies within the store."""
        return f"{FOLDERS['responses']}/{self.setup}"


def shard_requests(shard: Shard, inputs: Inputs) -> list[Asked]:
    """Every arm, under every condition, in every language, on the shard's problems."""
    prompts = inputs.prompts(shard.words)
    ids = inputs.rows("eval").filter(language=shard.languages[0])["id"].to_list()
    setups = {n: keys.setup_key(shard.model_of(arm), shard.decoding, inputs) for n, arm in shard.arms.items()}
    asked = []
    for condition, language in product(shard.conditions, shard.languages):
        arms = shard.under(condition)
        arm_keys = {name: keys.arm_key(arm, language, shard.fit, inputs) for name, arm in arms.items()}
        for index, seed in product(shard.problems, range(shard.seed, shard.seed + shard.samples)):
            stream = stream_seed(seed, condition, language, ids[index])
            label = f"Language {language}, condition {condition}, problem {ids[index]}"
            for name, (in_table, arm) in zip(shard.arms, arms.items(), strict=True):
                request = arm_request(arm, prompts, language, index, shard.examples)
                request = replace(request, arm=name, seed=stream, label=label)
                key = keys.response_key(setups[name], arm_keys[in_table], request, shard.decoding)
                labels = (ids[index], language, in_table, shard.run or shard.group, seed)
                asked.append(Asked(key, setups[name], request, labels, prompts.problems[language][index]))
    return asked


@contextmanager
def connection(shard: Shard, work: Work) -> Iterator[Callable[[], Backend]]:
    """Yield a function that gives the shard's model. Its first call loads it, or reaches its server."""
    server = work.compute.get("server") if shard.model.server else None
    serving = note_serving(shard, server, work.inputs) if server and server.url else None

    @cache
    def backend() -> Backend:
        arguments = opening(shard.model, work, shard.engine)
        for own in (arm.adapter for arm in shard.arms.values() if arm.adapter):
            if files_digest(Path(own.folder), ADAPTER_FILES) != own.content:
                raise InputError(f"The adapter {own.folder} has changed since the run began. Run again.")
        if server and serving:
            confirm_serving(server, arguments["record"]["path"], serving)
        return stack.enter_context(open_backend(**arguments))

    with ExitStack() as stack:
        yield backend


class Responder:
    """Gathers a shard's rows by key: from the store, or from the model and then into the store."""

    def __init__(
        self, shard: Shard, edits: ArmEdits, work: Work, backend: Callable[[], Backend], ran: Ran
    ) -> None:
        self._shard, self._work, self._backend, self._ran = shard, work, backend, ran
        self._edits = {name: edits.get(name, {}) for name in (BASELINE, *shard.arms)}
        self._sketches = {name: sketch(own) for name, own in self._edits.items()}
        self._rows: dict[str, Row] = {}
        self._adding = ExitStack()
        self._keeper = cache(lambda folder: self._adding.enter_context(self._store(folder).adding()))

    def respond(self) -> tuple[pl.DataFrame, list[Row]]:
        """The shard's table, and its rows as the store has them. Only a missing one needs the model."""
        inputs, model = self._work.inputs, self._shard.model
        asked = shard_requests(self._shard, inputs)
        again = {name for name, arm in self._shard.arms.items() if arm.again}
        missing = self._missing(asked)
        counts = len(missing), len(missing) + len(self._rows)
        log.info("Generating %d of %d distinct responses; the store has the rest.", *counts)
        with self._adding:
            self._answer([item for item in missing if item.request.arm not in again])
            # The noise floor is the baseline again: apart, and in smaller batches.
            apart = [item for item in missing if item.request.arm in again]
            self._generate(apart, "again", max(1, len(apart) // 5))
        # The first release, which recorded no code, put the noise floor last. Its studies keep their tables.
        asked.sort(
            key=lambda a: a.request.arm in again and not json.loads(self._rows[a.key]["ran"]).get("code")
        )
        stored = [self._rows[item.key] | {"folder": item.folder} for item in asked]
        responses, marks = list(map(_response, stored)), model.reasoning_marks
        # Earlier releases stored a chat API's cut reasoning as a reply.
        if "served" in inputs.record(model.name) and starts_in_reasoning(responses, marks):
            responses = [as_reasoning(r) if cut_unmarked(r, marks) else r for r in responses]
        return _table(asked, responses, inputs.rows("eval")), stored

    def _store(self, folder: str) -> ResponseStore:
        return ResponseStore(self._work.inputs.store / folder, self._work.since)

    def _missing(self, items: Iterable[Asked]) -> list[Asked]:
        """The responses that the store lacks. For the others, take the newest made under the same edit."""
        wanted = {item.key: item for item in items if item.key not in self._rows}
        sketches = {key: self._sketches[item.request.arm] for key, item in wanted.items()}
        for folder in {item.folder for item in wanted.values()}:
            self._rows |= self._store(folder).matching(sketches)
        return [item for key, item in wanted.items() if key not in self._rows]

    def _answer(self, items: Sequence[Asked]) -> None:
        """Generate what is missing. A translating arm's steps are each stored, and may be the baseline's."""
        arms, marks, chains = self._shard.arms, self._shard.model.reasoning_marks, {}
        for item in items:
            if translate := arms[item.request.arm].translate:
                chains[item] = translation_steps(translate, str(item.request.prompt), item.problem, marks)
        steps = {item: self._step(item, next(chain)) for item, chain in chains.items()}
        single = {item.key: item for item in items if item not in chains}
        first_steps = [step for step in self._missing(steps.values()) if step.key not in single]
        self._generate([*single.values(), *first_steps])
        number = 1
        while steps:
            for item in list(steps):
                row = self._rows[steps.pop(item).key]
                if (response := _response(row)).missing:
                    self._add([(item, response)], row["ran"])
                    continue
                try:
                    steps[item] = self._step(item, chains[item].send(response))
                except StopIteration as end:
                    self._add([(item, end.value)], row["ran"])
            number += 1
            self._generate(self._missing(steps.values()), f"step{number}")

    def _step(self, item: Asked, step: Step) -> Asked:
        """A translating arm's step, under the key that the same request has in an arm of one step."""
        shard, own = self._shard, item.request
        if step.answering:
            arm, sent = shard.arms[own.arm].but(translate=None), replace(own, prompt=step.prompt)
        else:
            arm = ArmSettings()
            sent = Request(step.prompt, BASELINE, own.seed, own.label, adapter=own.adapter)
        arm_key = keys.arm_key(arm, item.labels[1], shard.fit, self._work.inputs)
        return replace(item, key=keys.response_key(item.setup, arm_key, sent, shard.decoding), request=sent)

    def _generate(self, items: Sequence[Asked], call: str = "", max_rows: int | None = None) -> None:
        """Ask the model, and store each response. `call` keeps this call's progress apart from others'."""
        if not items:
            return
        names = dict.fromkeys(item.request.arm for item in items)
        neurons = {name: arm_neurons(self._shard, name, self._work.inputs) for name in names}
        requests = [replace(item.request, neurons=neurons[item.request.arm]) for item in items]
        progress = self._work.progress / keys.response_folder(self._shard, self._work.inputs) / call
        backend, decoding = self._backend(), self._shard.decoding
        for finished in backend.generate(requests, self._edits, decoding, progress, max_rows=max_rows):
            ran = json.dumps(self._ran | backend.ran_on(), sort_keys=True)
            self._add([(items[index], response) for index, response in finished], ran)

    def _add(self, finished: Iterable[tuple[Asked, Response]], ran: str) -> None:
        new: dict[str, list[Row]] = {}
        for item, response in finished:
            row = stored_row(item.key, _fields(response), self._sketches[item.request.arm], ran)
            self._rows[item.key] = row
            new.setdefault(item.folder, []).append(row)
        for folder, rows in new.items():
            self._keeper(folder)(rows)


def _response(row: Row) -> Response:
    missing = "filtered" if row["response"] is None else row.get("missing")
    counts = row["reasoning_tokens"], row["reply_tokens"]
    return Response(row["response"] or "", (), row["truncated"], row["reasoning_open"], *counts, missing)


def _fields(response: Response) -> Row:
    return vars(response) | {"response": response.text}


def _table(asked: Sequence[Asked], responses: Sequence[Response], corpus: pl.DataFrame) -> pl.DataFrame:
    labels = pl.DataFrame([item.labels for item in asked], schema=LABELS, orient="row")
    golds = corpus.select("id", "language", gold="answer")
    labels = labels.join(golds, on=["id", "language"], how="left", maintain_order="left")
    stored = pl.DataFrame(list(map(_fields, responses)), schema=STORED).drop("key", "sketch", "ran")
    if any(prefixes := [item.request.prefix and item.request.prefix.text for item in asked]):
        stored = stored.with_columns(pl.Series(FORCED, prefixes, pl.String))
    if any(missing := [response.missing for response in responses]):
        stored = stored.with_columns(pl.Series("missing", missing, pl.String))
    return labels.select("id", "language", "condition", "gold", "run", "seed").hstack(stored)


def write_responses(
    shard: Shard, edits: ArmEdits, path: PathLike, work: Work, made_by: Mapping[str, Any]
) -> None:
    """Write a shard's file. Its stamp lists what ran to make each of its rows, however long ago."""
    *earlier, now = made_by["ran"]
    with connection(shard, work) as backend:
        table, rows = Responder(shard, edits, work, backend, now).respond()
    if empty := sum(row.get("missing") == "null" for row in rows):
        log.warning("%d responses are missing. To ask again for only these, delete %s.", empty, path)
    ran = {text: json.loads(text) for text in dict.fromkeys(row["ran"] for row in rows)}
    named = (engine_names([ran[row["ran"]]]) for row in rows)
    engines = by_condition(zip(table["condition"], named, strict=True))
    write_rows(table, path, {**made_by, "ran": [*earlier, *distinct(ran.values())], "engines": engines})
    work.stored[str(path)] = response_place(keys.response_folder(shard, work.inputs), rows)
