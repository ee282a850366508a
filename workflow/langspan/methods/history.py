"""What a study remembers for `methods`: each problem's side, and all that was seen of the held-out ones.

The file is no rule's output and lies in no folder of outputs, so it outlasts reruns and cleaning.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import BaseModel, ValidationError

from langspan.corpora.overlap import problem_key
from langspan.errors import InputError
from langspan.storage import write_text
from langspan.storage.digests import digest
from langspan.study.settings import Frozen

Sides = dict[str, list[int]]  # the corpus's positions that are `choosing` and `held_out`
FILE = Path("history.json")
_DIGITS = 12  # of a digest
_SAME_CORPUS = 0.9  # the share of reworded problems whose id must still have its answer


class Problem(Frozen):
    """A problem, known by digests of its texts and of its answers in each language."""

    id: str
    texts: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()  # release 89e9d70 recorded none
    related_to: str = ""  # as the corpus has it

    def contradicts(self, other: "Problem") -> bool:
        """Whether the answers tell the two apart. Words cannot, unless the two have a language in common."""
        untranslated = all(len(p.answers) == 1 for p in (self, other))
        comparable = untranslated or not set(self.languages).isdisjoint(other.languages)
        return comparable and set(self.answers).isdisjoint(other.answers)

    def updated(self, now: "Problem") -> Self:
        """As it is `now`, with what was known of it before in other languages or wordings."""
        names = ("texts", "answers", "languages")
        known = {name: tuple(sorted({*getattr(self, name), *getattr(now, name)})) for name in names}
        return self.but(**dict(now) | known)


class Placed(Problem):
    """A problem on its side. `looks` are the places in `History.looks` of the tests that it was in."""

    held_out: bool
    looks: tuple[int, ...] = ()


class Look(Frozen):
    """One test on held-out problems, by its result. To reach the same result again is no new look."""

    condition: str
    metric: str
    problems: int
    delta: float
    p: float
    by_cluster: bool = False  # earlier releases took the problems of a passage as independent

    def repeats(self, earlier: "Look") -> bool:
        """Whether it is the same result. An earlier release's test gave that another p."""
        unlike = set() if earlier.by_cluster else {"p", "by_cluster"}
        return self.model_dump(exclude=unlike) == earlier.model_dump(exclude=unlike)

    @classmethod
    def of(cls, row: Mapping[str, Any], by_cluster: bool = True) -> Self | None:
        """The test that a row of `confirmation.csv` reports, or None if nothing was tested."""
        if row["p"] is None:
            return None
        rounded = {name: float(f"{row[name]:.4g}") for name in ("delta", "p")}
        tested = {name: row[name] for name in ("condition", "metric", "problems")}
        return cls(**tested, **rounded, by_cluster=by_cluster)


class Showing(Frozen):
    """Another target has scored `arms` on `problems`, which are places in `History.shown`.

    `looks` is the number of tests before it. It cannot have swayed those.
    """

    target: str
    arms: list[str]
    problems: list[int]
    looks: int


class History(BaseModel):
    """`held_out` and `seed` are the settings with which the first problems were split."""

    held_out: float | None = None
    seed: int | None = None
    problems: list[Placed] = []
    looks: list[Look] = []
    shown: list[Problem] = []
    showings: list[Showing] = []

    def record(self, corpus: pl.DataFrame, sides: Sides, look: Look | None) -> dict[int, Placed]:
        """Add a split and its test, and return the problems as now known, by their positions in the corpus.

        A problem that was ever chosen on is never again recorded as held out.
        """
        problems, held = problems_of(corpus), set(sides["held_out"])
        positions = [*sides["choosing"], *sides["held_out"]]
        if look and look not in self.looks:
            turn = next((n for n, old in enumerate(self.looks) if look.repeats(old)), len(self.looks))
            self.looks[turn : turn + 1] = [look]
        places = _entered(self.problems, [problems[n] for n in positions], Placed(id="", held_out=True))
        ours = {}
        for n, place in zip(positions, places, strict=True):
            old = self.problems[place]
            tests = {self.looks.index(look)} if look and n in held else set()
            looks = tuple(sorted(tests.union(old.looks)))
            ours[n] = self.problems[place] = old.but(held_out=old.held_out and n in held, looks=looks)
        return ours

    def record_showing(self, target: str, arms: Iterable[str], problems: Sequence[Problem]) -> None:
        """Add that a target has scored these arms on these problems, unless that is known already."""
        places = sorted(_entered(self.shown, problems, Problem(id="")))
        new = Showing(target=target, arms=sorted(set(arms)), problems=places, looks=len(self.looks))
        if not any((old.arms, old.problems) == (new.arms, new.problems) for old in self.showings):
            self.showings.append(new)

    def kept_sides(self, held_out: float, seed: int) -> str | None:
        """What to tell a user who has changed the settings of a split that is fixed."""
        if not self.problems or (self.held_out, self.seed) == (held_out, seed):
            return None
        return (
            "Problems that were seen before keep the sides that they first got, with "
            f"`held_out: {self.held_out:g}` and `seed: {self.seed}`. The settings now place only new ones."
        )

    def write(self, results: Path) -> None:
        write_text(self.model_dump_json(), results / FILE)


def places_among(known: Sequence[Problem], problems: Sequence[Problem]) -> list[int | None]:
    """Where each problem is among the known ones, or None for a new one.

    Its text in any language tells, since an id may be only a row's number. A problem in other words or other
    languages is known by its id, unless the answers show that these ids now belong to another corpus.
    """
    by_text: dict[str, list[int]] = {}
    for place, ours in enumerate(known):
        for text in ours.texts:
            by_text.setdefault(text, []).append(place)
    found: list[int | None] = []
    for problem in problems:
        alike = sorted({place for text in problem.texts for place in by_text.get(text, ())})
        same_id = [place for place in alike if known[place].id == problem.id]
        found.append(next(iter(same_id or alike), None))
    taken = set(found)
    free = {ours.id: place for place, ours in enumerate(known) if place not in taken}
    by_id = {n: free[p.id] for n, p in enumerate(problems) if found[n] is None and p.id in free}
    fitting = sum(not problems[n].contradicts(known[place]) for n, place in by_id.items())
    trusted = by_id if fitting >= _SAME_CORPUS * len(by_id) else {}
    return [trusted.get(n, place) for n, place in enumerate(found)]


def problems_of(corpus: pl.DataFrame) -> list[Problem]:
    """The problems of an `eval` corpus, in its order. One of an earlier release has no `related_to`."""
    related = pl.coalesce(pl.col("^related_to$"), "id").first().alias("related_to")
    rows = corpus.group_by("id", maintain_order=True).agg("question", "answer", "language", related)
    found = []
    for id, texts, answers, codes, first in rows.iter_rows():
        digests = {"texts": _digests(map(problem_key, texts)), "answers": _digests(answers)}
        found.append(Problem(id=id, languages=sorted(codes), related_to=first, **digests))
    return found


def _digests(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(sorted({digest(value)[:_DIGITS] for value in values}))


def _entered(known: list[Any], problems: Sequence[Problem], new: Problem) -> Iterator[int]:
    """Enter each problem among the known ones, and give its place. One that is not there starts as `new`."""
    for problem, place in zip(problems, places_among(known, problems), strict=True):
        if place is None:
            place = len(known)
            known.append(new)
        known[place] = known[place].updated(problem)
        yield place


def read_history(results: Path, file: Path = FILE) -> History | None:
    """The study's history, or None until there is something to remember."""
    try:
        return History.model_validate_json((results / file).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise InputError(
            f"{results / file} is damaged. It records which problems are held out: restore it. If you delete "
            "it, the problems are split anew, and nothing tells which were seen before."
        ) from None
