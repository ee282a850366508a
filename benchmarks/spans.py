"""The switches that `langspan.spans` finds, and those it invents: `python -m benchmarks.spans FOLDER`.

FOLDER has `code_switching/` (UD Turkish-German SAGT, in which people labelled each word's language), `mgsm/`,
`xquad/` and `responses/korean_open.jsonl`.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from langspan import spans

Labelled = tuple[str, list[tuple[int, str]]]  # a sentence, and where each Turkish or German word starts


def labelled_sentences(folder: Path) -> Iterator[Labelled]:
    treebank = (folder / "code_switching" / "qtd_sagt-ud-dev.conllu").read_text(encoding="utf-8")
    for block in treebank.strip().split("\n\n"):
        text, words, covered = "", [], 0
        for line in (line for line in block.splitlines() if not line.startswith("#")):
            number, form, *_, notes = line.split("\t")
            if int(number.partition("-")[0]) <= covered:
                continue  # a part of a word that has been taken whole
            covered = int(number.rpartition("-")[2])
            words += [(len(text), code) for code in ("tr", "de") if f"CSID={code.upper()}" in notes]
            text += form + ("" if "SpaceAfter=No" in notes else " ")
        yield text, words


def named_rightly(sentences: list[Labelled]) -> list[bool]:
    """For each word, whether its span has its language. One set apart as a name counts as wrong."""
    right = []
    for text, words in sentences:
        found = spans(text, "tr")
        right += [next(s.language for s in found if s.end > start) == code for start, code in words]
    return right


def monolingual_texts(folder: Path) -> dict[str, list[tuple[str, str]]]:
    """Sets of (text, language) that were written in one language."""
    mgsm = [
        (line.partition("\t")[0], path.stem.removeprefix("mgsm_"))
        for path in sorted((folder / "mgsm").glob("mgsm_*.tsv"))
        for line in path.read_text(encoding="utf-8").splitlines()
    ]
    xquad = [
        (paragraph["context"], path.suffixes[0][1:])
        for path in sorted((folder / "xquad").glob("xquad.*.json"))
        for article in json.loads(path.read_bytes())["data"]
        for paragraph in article["paragraphs"]
    ]
    lines = (folder / "responses" / "korean_open.jsonl").read_bytes().splitlines()
    korean = [(json.loads(line)["response"], "ko") for line in lines]
    return {"MGSM's questions": mgsm, "XQuAD's passages": xquad, "Korean responses": korean}


def switches(texts: list[tuple[str, str]]) -> list[bool]:
    return [any(span.language not in (code, None) for span in spans(text, code)) for text, code in texts]


def main(folder: str) -> None:
    sentences = list(labelled_sentences(Path(folder)))
    for name, part in (("All", sentences), ("The second half", sentences[len(sentences) // 2 :])):
        right = named_rightly(part)
        print(
            f"{name} of the Turkish-German words: {sum(right) / len(right):.1%} of {len(right):,} are right"
        )
    for name, texts in monolingual_texts(Path(folder)).items():
        print(f"{name}: a switch in {sum(switches(texts)) / len(texts):.1%} of {len(texts):,}")


if __name__ == "__main__":
    main(*sys.argv[1:])
