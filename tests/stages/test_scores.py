"""What the scoring stage tells the scorer of a study's responses."""

import json

import polars as pl

from langspan.config import load_study
from langspan.methods.experiment import methods
from langspan.scoring import RULES
from langspan.stages.scores import how_to_read, scored
from langspan.storage import read_rows, write_rows
from models.server.mock_chat import chat_server
from workflow.tiny_study import snakemake
from workflow.warm_jobs import warm_jobs

MODELS = {
    "plain": {"path": "org/plain"},
    "marked": {"path": "org/marked", "reasoning_marks": ["Step", "Done"]},
}
ARMS = {"other": {"model": "marked"}, "english": {"condition": "translate_test-en"}}
STUDY = load_study({"study": "s", "models": MODELS, "methods": {"languages": ["de"], "arms": ARMS}})
LANGUAGES = {code: row.model_dump() for code, row in STUDY.language_table.items()}
OPTIONS = {"de": "Welche Farbe?\nA. Rot\nB. Gelb", "en": "Which colour?\nA. Red\nB. Yellow"}
CORPUS = pl.DataFrame(
    [(id, language, question, "7") for id in "07" for language, question in OPTIONS.items()],
    ["id", "language", "question", "related_to"],
    orient="row",
)


def scores(folder, task, gold, responses, reader=None):
    """`responses` has each condition's text, and whether it was cut off."""
    shards = {}
    for shard in methods(STUDY).shards:
        rows = [("0", "de", name, gold, *responses[name]) for name in shard.arms]
        schema = ["id", "language", "condition", "gold", "response", "truncated"]
        write_rows(pl.DataFrame(rows, schema, orient="row"), path := folder / f"{shard.name}.parquet", {})
        shards[path] = how_to_read(shard)
    rows = scored(shards, CORPUS, "robust", task=task, languages=LANGUAGES, reader=reader)
    return {row["condition"]: row for row in rows.to_dicts()}


def test_each_model_is_scored_with_its_own_reasoning_marks(tmp_path):
    text = ("Step eins ist die Summe. Die Antwort ist 5.", True)
    found = scores(tmp_path, "number", 5.0, dict.fromkeys(("baseline", "other", "english"), text))
    assert (found["baseline"]["correct"], found["other"]["correct"]) == (True, False)


def test_an_option_is_known_by_its_text_in_the_language_that_the_model_read(tmp_path):
    texts = {"baseline": ("Die Farbe ist Gelb.", False), "english": ("The colour is yellow.", False)}
    found = scores(tmp_path, "choice", "B", texts | {"other": ("Das weiß ich leider nicht.", False)})
    assert [found[name]["answer"] for name in ("baseline", "english", "other")] == ["B", "B", None]
    assert found["other"]["doubt"] and "question" not in found["other"]


def test_the_problems_of_one_passage_are_a_cluster_in_every_task(tmp_path):
    found = scores(tmp_path, "number", 5.0, dict.fromkeys(("baseline", "other", "english"), ("5", False)))
    assert {row["cluster"] for row in found.values()} == {"7"}


def test_a_reader_settles_doubts_and_sees_every_arms_question_in_the_language_asked(tmp_path):
    texts = dict.fromkeys(("baseline", "other"), ("Die Antwort ist A.", False))
    texts["english"] = ("It is the one that bananas have.", False)
    with chat_server(lambda body: {"content": '{"answer": "B"}'}) as api:
        server = {"kind": "chat", "url": api.url, "model": "its-name"}
        found = scores(tmp_path, "choice", "B", texts, {"server": server, "folder": tmp_path / "readings"})
    assert [(found[name]["correct"], found[name]["read_by"]) for name in ("baseline", "english")] == [
        (False, "rules"),
        (True, "its-name"),
    ]
    assert json.loads(api.bodies[-1]["messages"][1]["content"])["question"] == OPTIONS["de"]
    assert found["english"].keys() == scores(tmp_path, "choice", "B", texts)["english"].keys()


def test_a_study_reads_again_for_the_rule_in_use(tmp_path):
    def answer(body):
        reads = "response_language" in body["messages"][0]["content"]
        return {"content": '{"answer": 41}' if reads else "Sie hat am Ende noch ziemlich viele Äpfel übrig."}

    with chat_server(answer) as api:
        server = {"url": api.url, "model": "its-name"}
        config = {
            "study": "s",
            "languages": ["de", "en"],
            "corpora": {"eval": {"source": "demo-eval"}},
            "models": {"remote": {"server": server | {"kind": "chat"}}},
            "methods": {"languages": ["de"], "examples": 0, "arms": {"told": {"system": "Kurz."}}},
            "reader": server,
        }
        (tmp_path / "s.yaml").write_text(json.dumps(config))
        target = "results/s/scores/methods/robust.parquet"
        snakemake(tmp_path, target, "--configfile", "s.yaml", "--cores", "1", env=warm_jobs(model=False))
    robust, paper = (read_rows(tmp_path / f"results/s/scores/methods/{rule}.parquet") for rule in RULES)
    assert set(robust.select("answer", "read_by").rows()) == {(41, "its-name")}
    assert set(paper["read_by"]) == {"rules"} and any(tmp_path.glob("results/s/store/readings/*/*.parquet"))
