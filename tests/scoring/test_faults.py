"""Kinds of response that the robust rule once misread. The cases are model-written and model-labelled."""

import json
import math
import unicodedata
from pathlib import Path

import pytest

from langspan import score


def cases(name):
    return [json.loads(line) for line in Path(__file__).with_name(name).read_bytes().splitlines()]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("case", cases("faults.jsonl"), ids=lambda case: f"{case['id']}-{case['kind']}")
def test_reference_faults(case, form):
    result = score(unicodedata.normalize(form, case["response"]), case["language"], case["gold"])
    assert result.answer == case["answer"]
    assert (result.response_language, result.faithful) == (case["response_language"], case["faithful"])


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2^{10}", 1024),
        ("2^10", 1024),
        ("2¹⁰", 1024),
        ("-2^2", -4),
        ("10^{-2}", 0.01),
        (r"3\sqrt{2}", 3 * math.sqrt(2)),
        ("√2", math.sqrt(2)),
        (r"\sqrt[3]{8}", None),
        ("2π", 2 * math.pi),
        (r"\frac{\pi}{2}", math.pi / 2),
        (r"\frac{2}{\pi}", 2 / math.pi),
        (r"\frac{1+\sqrt{5}}{2}", (1 + math.sqrt(5)) / 2),
        (r"\frac{2.5}{5}", 0.5),
        (r"2 \times 3", 6),
        ("2 + 3", 5),
        ("(2 + 3)/10", 0.5),
        (r"\log_2 8", None),
        (r"\ln 2", math.log(2)),
        ("2x", None),
        (r"2\theta", None),
        (r"\lambda/2", None),
        (r"2.\overline{3}", 7 / 3),
        (r"0.1\overline{6}", 1 / 6),
        ("2x + 1", None),
        ("x + 2", None),
        ("2^n", None),
        ("e^2", None),
        (r"\pm 2", None),
        ("9^{9^{9^9}}", None),
        (r"2 \text{ m}^2", 2),
        (r"2^\circ", 2),
        (r"2\,\frac{\text{km}}{\text{h}}", 2),
        (r"\$2", 2),
        ("2 km/h", 2),
    ],
)
@pytest.mark.parametrize("frame", [r"So it is \boxed{%s}.", "The answer is %s.", "The answer is $%s$."])
def test_no_expression_is_cut_down_to_one_of_its_numbers(frame, written, value):
    assert score(frame % written, "en", 2).answer == (value and pytest.approx(value))


@pytest.mark.parametrize(
    ("written", "value"),
    [("5!", 120), (r"\pi", math.pi), ("(2, 3)", None), ("(2,3)", None), ("2, 3", None), ("2:3", None),
     (r"2 \text{ or } 3", None), ("x > 2", None), (r"\{2\}", None), ("x = 2, y = 3", None), ("2a", None),
     ("2i", None), ("2-3", -1), (r"\binom{5}{2}", None), (r"\frac{x}{2}", None), ("2 kg", 2), ("2m", 2),
     ("2ab", None), ("f(2)", None), ("|-2|", None), (r"\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}", None),
     (r"\begin{aligned} a &= 1 + 1 \\ &= 2 \end{aligned}", 2)],
)  # fmt: skip
def test_a_box_is_read_whole(written, value):
    assert score(rf"With 7 steps we get \boxed{{{written}}}", "en", 2).answer == (
        value and pytest.approx(value)
    )


def test_an_unstated_expression_is_not_cut_down_either():
    assert score(r"So the diagonal is $\sqrt{2}$ metres long.", "en", 2).answer == math.sqrt(2)


@pytest.mark.parametrize(
    ("language", "text", "answer"),
    [
        (
            "de",
            "Es sind 5 * 8 = 40 Äpfel.\n\nFrage: Wie viele bleiben nach 6?\n\n40 - 6 = 34\n\nAntwort: 34",
            34,
        ),
        ("en", "Tom has 12 pens.\nQuestion: How many in 3 such boxes?\n12 * 3 = 36. The answer is 36.", 36),
        ("en", "6 * 2 = 12\n\nQuestion: Ann has 12 pens. She loses 5. How many now?\n12 - 5 = 7", 12),
        ("en", "He saves 6 a week for 4 weeks.\n6 * 4 = 24\nThe answer is: 4 weeks give him 24 dollars.", 24),
        ("ru", "За 3 дня: 3 * 7 = 21.\nОтвет: 3 дня дают 21 страницу.", 21),
        ("en", "1 + 2 = 3 laps, at 15 minutes each.\nThe answer is 45 minutes for 3 laps.", 45),
        ("en", "Red: 3 + 4 = 7\nCheck: 7 + 13 = 20\n\nAnswer: There are 7 red ones among the 20 balls.", 7),
        ("es", "Rojas: 3 + 4 = 7\nTotal: 7 + 13 = 20\n\nRespuesta: De las 20 bolas, 7 son rojas.", 7),
        ("fr", "Rouges : 3 + 4 = 7\nTotal : 7 + 13 = 20\n\nRéponse : parmi les 20 billes, 7 sont rouges.", 7),
        ("zh", "红球：3 + 4 = 7\n总数：7 + 13 = 20\n\n答：20 个球中有 7 个红球。", 7),
        ("ja", "赤：3 + 4 = 7\n合計：7 + 13 = 20\n\n答え：20個のうち7個が赤です。", 7),
        ("en", "A: 9 * 10 = 90\nB: 7 * 10 = 70\nThe best profit is $90, compared to $70 for B.", 90),
        ("en", "A: 9 * 10 = 90\nB: 7 * 10 = 70\nThe best profit is $90, which is $20 more than B.", 90),
        ("en", "A: 9 * 10 = 90\nThen 90 - 70 = 20\nSo A earns $90, which is $20 more than B.", 20),
        ("fr", "A : 9 * 10 = 90\nB : 7 * 10 = 70\nLe meilleur gain est de 90 euros, contre 70 pour B.", 90),
        (
            "ru",
            "А: 9 * 10 = 90\nБ: 7 * 10 = 70\nЛучшая прибыль 90 рублей, что на 20 рублей больше, чем у Б.",
            90,
        ),
        ("en", "2 * 4 = 8\n3 * 3 = 9\n\n### Final Answer\n* 8 on Monday\n* 9 on Friday\n* In all: 17", 17),
        ("zh", "2 * 4 = 8\n3 * 3 = 9\n\n**最终结果：**\n1. 上午 8 个\n2. 下午 9 个\n\n所以一共 17 个。", 17),
        ("zh", "答：36个鸡蛋装在3个盒子里。", 36),
        ("en", "2 * 9 = 18\n\n**Answer:**\n- 18 dollars\n\nThat took 2 steps.", 18),
    ],
)
def test_other_responses_of_the_same_kinds(language, text, answer):
    assert score(text, language, answer).answer == answer


def test_a_terminals_colour_codes_are_no_numbers():
    assert score("\x1b[32mShe has 18 eggs left.\x1b[0m", "en", 18).joint


@pytest.mark.parametrize("case", cases("misreadings.jsonl"), ids=lambda case: case["kind"])
def test_misreadings_in_every_task(case):
    asked = {"task": case["task"], "question": case.get("question")}
    result = score(case["response"], case["language"], case["gold"], **asked)
    got = vars(result) | {"switches": result.first_switch is not None}
    keys = case.keys() & {"correct", "response_language", "lines_faithful", "faithful", "switches"}
    assert {key: got[key] for key in keys} == {key: case[key] for key in keys}
