"""Messages, system prompts, base models, and the formats of reasoning."""

import warnings

import pytest

import langspan
from langspan import InputError
from langspan.data.generation import Decoding, Request
from langspan.models.options import ModelOptions
from langspan.models.tokenizer import ChatTokenizer
from references import generate, random_edit
from tiny import save_tiny_model, tiny_tokenizer

SYSTEM, USER = {"role": "system", "content": "Auf Deutsch."}, {"role": "user", "content": "Q"}


def test_messages_and_a_system_prompt_reach_the_model(tiny_model):
    model = tiny_model()
    text, alone, told = model.generate(["Q", [USER], [SYSTEM, USER]], max_new_tokens=8)
    assert text == alone != told
    assert generate(model, [Request("Q", system="Auf Deutsch."), Request("Q")], {}, Decoding(8), None) == [
        told,
        text,
    ]
    assert model._session.tokenizer.render([SYSTEM, USER]).startswith(
        "<|im_start|>system\nAuf Deutsch.<|im_end|>"
    )


def test_a_last_message_of_the_assistant_is_continued(checkpoint):
    tokenizer, begun = (
        ChatTokenizer(ModelOptions(str(checkpoint("qwen3")))),
        [USER, {"role": "assistant", "content": "<think>Also"}],
    )
    assert tokenizer.render(begun).endswith("assistant\n<think>Also") and tokenizer.opens_reasoning(begun)


@pytest.mark.parametrize(
    ("family", "prompts", "message"),
    [
        ("llama", [[SYSTEM, USER]], r"leaves out message 0 \(system\)"),
        ("qwen2", [SYSTEM, USER], "put a single prompt in a list"),
        ("qwen2", ["Q", [{"role": "human", "content": "Q"}]], "Prompt 1 must be .* `role`"),
        ("qwen2", [None], "Prompt 0 must be"),
    ],
)
def test_messages_that_would_not_reach_the_model_are_refused(tiny_model, family, prompts, message):
    with pytest.raises(InputError, match=message):
        tiny_model(family).generate(prompts)


def test_a_template_that_prints_the_date_gives_the_same_prompt_every_day(tmp_path):
    (save_tiny_model(tmp_path, layers=1) / "chat_template.jinja").write_text("{{ strftime_now('%d %b %Y') }}")
    assert ChatTokenizer(ModelOptions(str(tmp_path))).render("Q") == "26 Jul 2024"


@pytest.mark.parametrize(("family", "start"), [("qwen2", ""), ("llama", "<｜begin▁of▁sentence｜>")])
def test_a_base_model_reads_bare_text_by_a_setting(tmp_path, family, start):
    (save_tiny_model(tmp_path, family, layers=1) / "chat_template.jinja").unlink()
    with pytest.raises(InputError, match=r"no chat template.*`chat_template` to false"):
        langspan.Model(tmp_path)
    model = langspan.Model(tmp_path, chat_template=False, engine="fast")
    tokenizer = model._session.tokenizer
    assert tokenizer.render([SYSTEM, USER]) == f"{start}Auf Deutsch.\n\nQ"
    assert tokenizer.encode("Q") == tiny_tokenizer(family).encode("Q")
    assert model.generate(["Q"], max_new_tokens=3)[0].token_ids


@pytest.mark.parametrize(
    ("special", "opening", "closing", "named"),
    [
        ([], "<think>", "</think>", False),
        (["[THINK]", "[/THINK]"], "[THINK]", "[/THINK]", False),
        (
            ["<|channel|>", "<|message|>"],
            "<|channel|>analysis<|message|>",
            "<|channel|>final<|message|>",
            False,
        ),
        (["<|channel>", "<channel|>"], "<|channel>thought", "<channel|>", False),
        ([], "<|im_start|>think", "<|im_start|>answer", False),
        (["<ponder>", "<say>"], "<ponder>", "<say>", True),
    ],
)
def test_each_format_of_reasoning_is_kept_known_as_open_and_counted(
    tmp_path, special, opening, closing, named
):
    raw = tiny_tokenizer("qwen3")
    raw.add_special_tokens({"additional_special_tokens": [*special, "<|pad|>"]})
    raw.chat_template = "{{ messages[0]['content'] }}" + opening + "{{ '\\n' }}"
    raw.save_pretrained(save_tiny_model(tmp_path, "qwen3", layers=1))
    tokenizer = ChatTokenizer(
        ModelOptions(str(tmp_path), reasoning_marks=(opening, closing) if named else None)
    )
    assert tokenizer.opens_reasoning("Q") and tokenizer.before_think("Q") == 0

    thought, reply = raw.encode(f"答 ৩{closing}"), raw.encode("৩ 元<|pad|>")
    closed, cut = tokenizer.response(thought + reply, False, True), tokenizer.response(reply, True, True)
    assert (closed.text, closed.reasoning_tokens, closed.reply_tokens) == (
        f"答 ৩{closing}৩ 元",
        len(thought),
        len(reply),
    )
    assert (cut.reasoning_tokens, cut.reply_tokens) == (len(reply), 0)
    assert tokenizer.response(reply, False, False).reasoning_tokens == 0


@pytest.mark.parametrize(
    ("family", "made_by", "warns"),
    [
        ("qwen3", {"thinking": False}, True),
        ("qwen3", {"thinking": True}, False),  # the template's default
        ("qwen3", {}, False),
        ("qwen2", {"thinking": False}, False),  # this template has no such switch
    ],
)
def test_an_edit_that_was_fitted_under_another_template_warns(tiny_model, tmp_path, family, made_by, warns):
    langspan.save_edits({1: random_edit(64, 0)}, tmp_path / "edit", made_by)
    edits, model = {1: langspan.load_edits(tmp_path / "edit")[1].scaled(2)}, tiny_model(family)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.generate(["Q"], edits, max_new_tokens=1)
    assert sum("fitted with thinking=False" in str(warning.message) for warning in caught) == warns
