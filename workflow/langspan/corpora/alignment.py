"""The check that a corpus holds the same problems in every language."""

import re
from collections.abc import Sequence
from itertools import compress

from langspan.corpora.problems import Problem
from langspan.data.gold import ascii_digits
from langspan.errors import InputError

# Translations of a problem share its numbers, though a few spell them out. So many in a row do not.
SHIFTED_RUN = 12
NUMBER = re.compile(r"\d+")


def align(languages: Sequence[list[Problem]], *, same_answers: bool) -> list[list[Problem]]:
    """Each language's problems, paired by id and put in the first one's order.

    `same_answers`: translations have one answer, as with numbers and letters but not with words.
    """
    reference, *others = languages
    aligned = [reference]
    for problems in others:
        by_id = {problem.id: problem for problem in problems}
        pairs = [(problem, by_id[problem.id]) for problem in reference if problem.id in by_id]
        compared = [same_answers and None not in (ours.answer, theirs.answer) for ours, theirs in pairs]
        _check_answers(list(compress(pairs, compared)))  # first: in a file without ids, this finds the row
        _check_numbers([pair for pair, done in zip(pairs, compared, strict=True) if not done])
        _check_ids(reference, problems, bool(pairs))
        _check_ids(problems, reference, bool(pairs))
        aligned.append([problem for _, problem in pairs])
    return aligned


def _check_ids(problems: list[Problem], others: list[Problem], any_shared: bool) -> None:
    present = {problem.id for problem in others}
    for problem in problems:
        if problem.id not in present:
            other = others[0].language if others[0].path == problem.path else others[0].path
            advice = " No id is shared: `pair_by` can be `id-without-language` or `order`."
            raise InputError(
                f"{problem.where}: problem {problem.id} is not in {other} "
                f"({len(problems)} problems against {len(others)}).{'' if any_shared else advice}"
            )


def _check_answers(pairs: list[tuple[Problem, Problem]]) -> None:
    for expected, found in pairs:
        if expected.answer != found.answer:
            ours, theirs = (
                f"{a:.12g}" if isinstance(a, float) else a for a in (expected.answer, found.answer)
            )
            raise InputError(
                f"{found.where}: the answer is {theirs}, but {ours} in {expected.where}. "
                "The languages are not aligned."
            )


def _numbers(problem: Problem, with_passage: bool) -> set[str]:
    text = problem.question if with_passage else problem.question.removeprefix(problem.passage)
    return set(NUMBER.findall(ascii_digits(text)))


def _check_numbers(pairs: list[tuple[Problem, Problem]]) -> None:
    """Catches a shifted file where there are no answers to compare. A passage counts only once."""
    run: list[Problem] = []
    seen = set[str]()
    for expected, found in pairs:
        ours, theirs = (_numbers(problem, expected.passage not in seen) for problem in (expected, found))
        seen.add(expected.passage)
        if ours and theirs:
            run = [] if ours <= theirs or theirs <= ours else [*run, found]
        if len(run) == SHIFTED_RUN:
            raise InputError(
                f"{run[0].where}: from about here, {SHIFTED_RUN} problems in a row have other "
                f"numbers than in {expected.language}. The languages are not aligned."
            )
