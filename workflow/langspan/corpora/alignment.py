"""The check that a corpus holds the same problems in every language."""

import re
from collections.abc import Sequence

from langspan.corpora.problems import Problem
from langspan.data.gold import ascii_digits, gold_text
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
        _check_pairs(pairs, same_answers)  # first: in a file without ids, this finds the row
        shared = {problem.id for problem, _ in pairs}
        for ours, theirs in ((reference, problems), (problems, reference)):
            alone = next((problem for problem in ours if problem.id not in shared), None)
            if alone:
                other = theirs[0].language if theirs[0].path == alone.path else theirs[0].path
                advice = " No id is shared: `pair_by` can be `id-without-language` or `order`."
                raise InputError(
                    f"{alone.where}: problem {alone.id} is not in {other} "
                    f"({len(ours)} problems against {len(theirs)}).{'' if shared else advice}"
                )
        aligned.append([problem for _, problem in pairs])
    return aligned


def _check_pairs(pairs: list[tuple[Problem, Problem]], same_answers: bool) -> None:
    """Where there are no answers to compare, the numbers catch a shifted file. A passage counts only once."""
    run, seen = list[Problem](), set[str]()
    for expected, found in pairs:
        if same_answers and None not in (expected.answer, found.answer):
            if expected.answer != found.answer:
                raise InputError(
                    f"{found.where}: the answer is {gold_text(found.answer)}, but "
                    f"{gold_text(expected.answer)} in {expected.where}. The languages are not aligned."
                )
            continue
        ours, theirs = (_numbers(problem, expected.passage not in seen) for problem in (expected, found))
        seen.add(expected.passage)
        if ours and theirs:
            run = [] if ours <= theirs or theirs <= ours else [*run, found]
        if len(run) == SHIFTED_RUN:
            raise InputError(
                f"{run[0].where}: from about here, {SHIFTED_RUN} problems in a row have other "
                f"numbers than in {expected.language}. The languages are not aligned."
            )


def _numbers(problem: Problem, with_passage: bool) -> set[str]:
    text = problem.question if with_passage else problem.question.removeprefix(problem.passage)
    return set(NUMBER.findall(ascii_digits(text)))
