"""A reply that only repeats what was asked is no reply. The texts are model-written."""

import polars as pl
import pytest

import langspan
from langspan.scoring import score_table

QUESTION = "Anna hat 3 Äpfel und kauft noch 2 dazu. Wie viele Äpfel hat sie jetzt?"
PROMPT = f"Frage: Was ergibt 5 + 6?\nDie richtige Antwort ist 11.\n\nFrage: {QUESTION}\nAntwort:"
ECHOES = [QUESTION, QUESTION[:45], f"**Frage:** {QUESTION.upper()}", f"{QUESTION}\n{QUESTION}", PROMPT]


@pytest.mark.parametrize("given", [{"question": QUESTION, "prompt": PROMPT}, {"prompt": PROMPT}])
def test_an_echo_is_wrong_and_unfaithful_and_a_restated_problem_is_no_echo(given):
    replies = [f"{QUESTION} Sie hat 2.", f"{QUESTION}\n2", "Die richtige Antwort ist 11."]
    rows = pl.DataFrame({"language": "de", "gold": 2, "response": [*ECHOES, *replies]} | given)
    scores = score_table(rows, "robust").select("correct", "faithful", "cause", "doubt").rows()
    assert scores[: len(ECHOES)] == [(False, False, "echo", None)] * len(ECHOES)
    assert [row[1:3] for row in scores[len(ECHOES) :]] == [(True, None)] * len(replies)
    assert score_table(rows, "paper")["joint"][0]


def test_a_sentence_of_the_passage_is_an_answer():
    passage = "Der Dom steht mitten in Köln. Er wurde erst nach sechshundert Jahren fertig gebaut."
    asked = {"task": "text", "question": f"{passage}\n\nIn welcher Stadt steht der Dom?"}
    assert langspan.score("Der Dom steht mitten in Köln.", "de", "Köln", **asked).joint
    assert langspan.score("In welcher Stadt steht der Dom?", "de", "Köln", **asked).cause == "echo"


@pytest.mark.parametrize("metric", ["fidelity", "prose_share", "lines", "joint", "looping"])
def test_an_echo_earns_no_reward(metric):
    texts = [*ECHOES, "Sie hat am Ende nur noch 2 davon."]
    reward = langspan.reward(metric, language="de")
    assert reward([PROMPT] * len(texts), texts, gold=[2] * len(texts)) == [0] * len(ECHOES) + [1]


def test_an_echo_with_a_bare_answer_earns_nothing_for_its_language():
    assert langspan.reward(language="de")([QUESTION], [f"{QUESTION}\n5"], gold=[5]) == [0]
