"""Responses: each is known by a key of all that made it, and generated only if the store lacks that key.

A *shard* is the share of a study's responses that one job generates.
"""

import json
import logging
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from langspan.data.generation import ADAPTER_FILES, BASELINE, Request, Response, stream_seed
from langspan.data.prompts import Prompts
from langspan.edit import Edit
from langspan.errors import InputError
from langspan.models import checkpoints
from langspan.models.backend import Backend
from langspan.models.opening import open_backend
from langspan.models.servers.chat_reply import as_reasoning, cut_unmarked, starts_in_reasoning
from langspan.scoring.forced import FORCED
from langspan.stages import keys
from langspan.stages.inputs import Inputs, model_options
from langspan.stages.neurons import arm_neurons
from langspan.stages.servers import confirm_serving, note_serving
from langspan.stages.work import Work
from langspan.storage import PathLike, write_rows
from langspan.storage.digests import digest, files_digest
from langspan.storage.engines import engines_by_condition
from langspan.storage.output_records import OutputRecord
from langspan.storage.provenance import Ran, distinct
from langspan.storage.responses import STORED, ResponseStore, Row
from langspan.storage.store import FOLDERS
from langspan.study.arms.arm import arm_request
from langspan.study.arms.translate import translation_steps
from langspan.study.settings import ArmSettings, Shard

log = logging.getLogger(__name__)
StoredArms = Mapping[str, Mapping[int, Edit]]  # a study's edits are arrays, never Python functions
LABELS = {"id": pl.String, "language": pl.String, "condition": pl.String, "run": pl.String, "seed": pl.Int64}
SAME_EDIT = 1e-3  # two sketches that differ by less than this share differ by rounding
PROBES = 8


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
    prompts = Prompts.of(inputs.rows("eval"), inputs.rows("examples"), shard.words)
    ids = inputs.rows("eval").filter(language=shard.languages[0])["id"].to_list()
    setups = {n: keys.setup_key(shard.model_of(arm), shard.decoding, inputs) for n, arm in shard.arms.items()}
    asked, prompt_digest = [], cache(digest)
    for condition, language in product(shard.conditions, shard.languages):
        arms = shard.under(condition)
        arm_keys = {name: keys.arm_key(arm, language, shard.fit, inputs) for name, arm in arms.items()}
        for index, seed in product(shard.problems, range(shard.seed, shard.seed + shard.samples)):
            stream = stream_seed(seed, condition, language, ids[index])
            drawn = None if shard.decoding.greedy else stream
            label = f"Language {language}, condition {condition}, problem {ids[index]}"
            for name, (in_table, arm) in zip(shard.arms, arms.items(), strict=True):
                request = arm_request(arm, prompts, language, index, shard.examples)
                key = keys.response_key(
                    setups[name], arm_keys[in_table], prompt_digest(request.prompt), drawn
                )
                labels = (ids[index], language, in_table, shard.run or shard.group, seed)
                request = replace(request, arm=name, seed=stream, label=label)
                asked.append(Asked(key, setups[name], request, labels, prompts.problems[language][index]))
    return asked


def sketch(edits: Mapping[int, Edit]) -> list[float]:
    """What an arm's edits do to random activations, and to zero, as a few numbers.

    A refit that differs by rounding has nearly the same sketch. One by changed code does not.
    """
    total = np.zeros((2, PROBES))
    for block, edit in edits.items():
        given, seen = np.random.RandomState(block).standard_normal((2, PROBES, edit.width))  # a fixed stream
        at_zero = edit(np.zeros_like(given))
        total += np.einsum("kpd,pd->kp", [edit(given) - given - at_zero, at_zero], seen)
    return total.ravel().tolist() if edits else []


def same_edit(first: Sequence[float], second: Sequence[float]) -> bool:
    if first == second or not (first and second):
        return first == second
    a, b = np.reshape(first, (2, -1)), np.reshape(second, (2, -1))
    return bool((np.linalg.norm(a - b, axis=1) <= SAME_EDIT * np.linalg.norm(a, axis=1) + 1e-9).all())


def response_folder(shard: Shard, inputs: Inputs) -> str:
    """The folder within the store that holds the responses of this model and decoding."""
    return f"{FOLDERS['responses']}/{keys.setup_key(shard.model, shard.decoding, inputs)}"


def response_place(folder: str, rows: Iterable[Row]) -> OutputRecord:
    """Where a file's rows belong in the store. Each has a key, and the number of its sketch and `ran`.

    `elsewhere` has the folder of each key that lies in another, which is an adapter's.
    """
    rows = list(rows)
    origins: dict[tuple[Any, ...], int] = {}
    placed = [[r["key"], origins.setdefault((tuple(r["sketch"]), r["ran"]), len(origins))] for r in rows]
    elsewhere = {row["key"]: row["folder"] for row in rows if row.get("folder", folder) != folder}
    return {"folder": folder, "rows": placed, "origins": list(origins), "elsewhere": elsewhere}


def response_folders(record: OutputRecord) -> dict[str, str]:
    """key → its folder within the store, from a `response_place`."""
    return {key: record["folder"] for key, _ in record.get("rows", ())} | record.get("elsewhere", {})


def respond(
    shard: Shard,
    inputs: Inputs,
    arms: StoredArms,
    connect: Callable[[], AbstractContextManager[Backend]],
    *,
    ran: Ran,
    progress: PathLike | None = None,
    since: int = 0,
) -> tuple[pl.DataFrame, list[Row]]:
    """The shard's table, and its rows as the store has them. `connect` is called only if some are missing.

    Responses that were stored before `since` are generated again.
    """
    asked = shard_requests(shard, inputs)
    stores = {own: ResponseStore(inputs.results / "store" / own, since) for own in {a.folder for a in asked}}
    again = {name for name, arm in shard.arms.items() if arm.again}
    with ExitStack() as stack:
        backend = cache(lambda: stack.enter_context(connect()))
        keep = {folder: stack.enter_context(store.adding()) for folder, store in stores.items()}
        found = _Rows(shard, inputs, arms, stores, keep, backend, ran, progress)
        missing, rows = found.missing(asked), found.rows
        counts = len(missing), len(missing) + len(rows)
        log.info("Generating %d of %d distinct responses; the store has the rest.", *counts)
        found.answer([item for item in missing if item.request.arm not in again])
        # The noise floor is the baseline again: apart, and in smaller batches.
        apart = [item for item in missing if item.request.arm in again]
        found.generate(apart, "again", max(1, len(apart) // 5))
    # The first release, which recorded no code, put the noise floor last. Its studies keep their tables.
    asked.sort(
        key=lambda item: item.request.arm in again and not json.loads(rows[item.key]["ran"]).get("code")
    )
    stored = [rows[item.key] | {"folder": item.folder} for item in asked]
    responses = list(map(_response, stored))
    if "served" in inputs.record(shard.model.name):  # earlier releases stored cut reasoning as a reply
        marks = shard.model.reasoning_marks
        if starts_in_reasoning(responses, marks):
            responses = [as_reasoning(r) if cut_unmarked(r, marks) else r for r in responses]
    return _table(asked, responses, inputs.rows("eval")), stored


@dataclass
class _Rows:
    """Gathers a job's `rows` by key: from the store, or from the model and then into the store."""

    shard: Shard
    inputs: Inputs
    arms: StoredArms
    stores: Mapping[str, ResponseStore]  # by folder
    keep: Mapping[str, Callable[[list[Row]], None]]
    backend: Callable[[], Backend]
    ran: Ran
    progress: PathLike | None

    def __post_init__(self) -> None:
        self.rows: dict[str, Row] = {}
        self._sketches = {BASELINE: [], **{name: sketch(self.arms.get(name, {})) for name in self.shard.arms}}

    def missing(self, items: Iterable[Asked]) -> list[Asked]:
        """The responses that the store lacks. For the others, take the newest made under the same edit."""
        wanted = {item.key: item for item in items if item.key not in self.rows}
        for folder in {item.folder for item in wanted.values()}:
            for row in self.stores[folder].find(wanted).iter_rows(named=True):
                if same_edit(row["sketch"], self._sketches[wanted[row["key"]].request.arm]):
                    self.rows[row["key"]] = row
        return [item for key, item in wanted.items() if key not in self.rows]

    def answer(self, items: Sequence[Asked]) -> None:
        """Generate what is missing. A translating arm's steps are each stored, and may be the baseline's."""
        stepped = (item for item in items if self.shard.arms[item.request.arm].translate)
        chains = {item: _steps(item, self.shard, self.inputs) for item in stepped}
        steps = {item: next(chain) for item, chain in chains.items()}
        single = {item.key: item for item in items if item not in chains}
        self.generate([*single.values(), *(s for s in self.missing(steps.values()) if s.key not in single)])
        number = 1
        while steps:
            for item, step in list(steps.items()):
                row = self.rows[step.key]
                try:
                    steps[item] = chains[item].send(_response(row))
                except StopIteration as end:
                    self._add([(item, end.value)], row["ran"])
                    del steps[item]
            number += 1
            self.generate(self.missing(steps.values()), f"step{number}")

    def generate(self, items: Sequence[Asked], folder: str = "", max_rows: int | None = None) -> None:
        """Ask the model, and store each response. `folder` keeps this call's progress apart from others'."""
        if not items:
            return
        names = dict.fromkeys(item.request.arm for item in items)
        neurons = {name: arm_neurons(self.shard, name, self.inputs) for name in names}
        for finished in self.backend().generate(
            [replace(item.request, neurons=neurons[item.request.arm]) for item in items],
            {name: self.arms.get(name, {}) for name in self._sketches},
            self.shard.decoding,
            self.progress and Path(self.progress, folder),
            max_rows=max_rows,
        ):
            what = json.dumps(self.ran | self.backend().ran_on(), sort_keys=True)
            self._add([(items[index], response) for index, response in finished], what)

    def _add(self, finished: Iterable[tuple[Asked, Response]], ran: str) -> None:
        new: dict[str, list[Row]] = {}
        for item, response in finished:
            fields = vars(response) | {"response": response.text}
            self.rows[item.key] = stored_row(item.key, self._sketches[item.request.arm], fields, ran)
            new.setdefault(item.folder, []).append(self.rows[item.key])
        for folder, rows in new.items():
            self.keep[folder](rows)


def _steps(item: Asked, shard: Shard, inputs: Inputs) -> Generator[Asked, Response, Response]:
    """`translation_steps`, each under the key that the same request has in an arm of one step."""
    request, language, arm = item.request, item.labels[1], shard.arms[item.request.arm]
    assert arm.translate
    chain = translation_steps(arm.translate, str(request.prompt), item.problem, shard.model.reasoning_marks)
    step = next(chain)
    while True:
        own = arm.but(translate=None) if step.answering else ArmSettings()
        known_as = keys.arm_key(own, language, shard.fit, inputs), digest(step.prompt)
        key = keys.response_key(item.setup, *known_as, None if shard.decoding.greedy else request.seed)
        plain = Request(step.prompt, BASELINE, request.seed, request.label, adapter=request.adapter)
        sent = replace(request, prompt=step.prompt) if step.answering else plain
        response = yield replace(item, key=key, request=sent)
        if response.missing:
            return response
        try:
            step = chain.send(response)
        except StopIteration as end:
            return end.value


def _response(row: Row) -> Response:
    missing = "filtered" if row["response"] is None else row.get("missing")
    counts = row["reasoning_tokens"], row["reply_tokens"]
    return Response(row["response"] or "", (), row["truncated"], row["reasoning_open"], *counts, missing)


def stored_row(key: str, edit: list[float], response: Mapping[str, Any], ran: str) -> Row:
    row = {name: response.get(name) for name in (*STORED, "missing")}
    row |= {"key": key, "sketch": edit, "ran": ran}
    return row | {"response": None} if row["missing"] == "filtered" else row


def _table(asked: Sequence[Asked], responses: Sequence[Response], corpus: pl.DataFrame) -> pl.DataFrame:
    labels = pl.DataFrame([item.labels for item in asked], schema=LABELS, orient="row")
    golds = corpus.select("id", "language", gold="answer")
    labels = labels.join(golds, on=["id", "language"], how="left", maintain_order="left")
    rows = [vars(response) | {"response": response.text} for response in responses]
    stored = pl.DataFrame(rows, schema=STORED).drop("key", "sketch", "ran")
    if any(prefixes := [item.request.prefix and item.request.prefix.text for item in asked]):
        stored = stored.with_columns(pl.Series(FORCED, prefixes, pl.String))
    if any(missing := [response.missing for response in responses]):
        stored = stored.with_columns(pl.Series("missing", missing, pl.String))
    return labels.select("id", "language", "condition", "gold", "run", "seed").hstack(stored)


def connection(shard: Shard, inputs: Inputs, work: Work) -> Callable[[], AbstractContextManager[Backend]]:
    """A function that loads the shard's model, or reaches its server."""
    server = work.compute.get("server") if shard.model.server else None
    serving = note_serving(shard, server, inputs) if server and server.url else None
    compute = {**work.compute, "engine": shard.engine} if shard.engine else work.compute

    def connect() -> AbstractContextManager[Backend]:
        record = inputs.record(shard.model.name)
        if "served" not in record:  # a chat API is checked at each reply
            checkpoints.verified(record)
        for own in (arm.adapter for arm in shard.arms.values() if arm.adapter):
            if files_digest(Path(own.folder), ADAPTER_FILES) != own.content:
                raise InputError(f"The adapter {own.folder} has changed since the run began. Run again.")
        if server and serving:
            confirm_serving(server, record["path"], serving)
        return open_backend(record, **model_options(shard.model, record), **compute)

    return connect


def write_responses(
    shard: Shard,
    inputs: Inputs,
    arms: StoredArms,
    path: PathLike,
    work: Work,
    made_by: Mapping[str, Any],
) -> None:
    """Write a shard's file. Its stamp lists what ran to make each of its rows, however long ago."""
    connect = connection(shard, inputs, work)
    folder, (*earlier, now) = response_folder(shard, inputs), made_by["ran"]
    table, rows = respond(
        shard, inputs, arms, connect, ran=now, progress=work.progress / folder, since=work.since
    )
    if empty := sum(row.get("missing") == "null" for row in rows):
        log.warning("%d responses are missing. To ask again for only these, delete %s.", empty, path)
    ran = {text: json.loads(text) for text in dict.fromkeys(row["ran"] for row in rows)}
    engines = engines_by_condition(zip(table["condition"], (ran[row["ran"]] for row in rows), strict=True))
    write_rows(table, path, {**made_by, "ran": [*earlier, *distinct(ran.values())], "engines": engines})
    work.stored[str(path)] = response_place(folder, rows)
