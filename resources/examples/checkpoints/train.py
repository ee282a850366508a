"""Trains a LoRA that answers German and Spanish maths problems in English, and keeps eight checkpoints.

    python resources/examples/checkpoints/train.py lora-run

The problems come from the model-written templates below. None is MGSM's.
"""

import random
import sys
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, get_peft_model
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Trainer,
    TrainingArguments,
    set_seed,
)

import langspan
from langspan.data.languages import shipped_languages

MODEL = "ibm-granite/granite-4.0-350m"
REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"
STEPS, BATCH, SAVE_EVERY = 24, 4, 3
NOT_TRAINED_ON = -100  # transformers' label for a token that adds no loss
NAMES = ("Anna", "Lena", "Marta", "Sofia", "Clara", "Julia")


class Template(NamedTuple):
    """A problem about the numbers a, b and c. Its solution goes through `step` to `answer`."""

    de: str
    es: str
    solution: str
    step: int
    answer: int


def templates(name: str, a: int, b: int, c: int) -> list[Template]:
    return [
        Template(
            f"{name} kauft {a} Hefte für je {b} Euro und einen Stift für {c} Euro. Wie viel bezahlt sie?",
            f"{name} compra {a} cuadernos a {b} euros cada uno y un lápiz de {c} euros. ¿Cuánto paga?",
            f"The notebooks cost {a} * {b} = {{step}} euros. With the pen, she pays {{step}} + {c}",
            a * b,
            a * b + c,
        ),
        Template(
            f"In {a} Kisten liegen je {b} Birnen. {c} Birnen sind faul. Wie viele sind noch gut?",
            f"Hay {a} cajas con {b} peras cada una. {c} peras están podridas. ¿Cuántas quedan buenas?",
            f"The boxes hold {a} * {b} = {{step}} pears. Without the rotten ones, there are {{step}} - {c}",
            a * b,
            a * b - c,
        ),
        Template(
            f"{name} läuft jeden Tag morgens {a} km und abends {c} km. Wie weit läuft sie in {b} Tagen?",
            f"{name} corre cada día {a} km por la mañana y {c} km por la tarde. ¿Cuánto corre en {b} días?",
            f"Each day she runs {a} + {c} = {{step}} km. Over all the days, she runs {{step}} * {b}",
            a + c,
            (a + c) * b,
        ),
        Template(
            f"{name} hat {a * b + c} Murmeln. Sie behält {c} und verteilt den Rest gleichmäßig an {a} "
            "Kinder. Wie viele bekommt jedes Kind?",
            f"{name} tiene {a * b + c} canicas. Se queda con {c} y reparte el resto por igual entre {a} "
            "niños. ¿Cuántas recibe cada niño?",
            f"She gives away {a * b + c} - {c} = {{step}} marbles. Each child gets {{step}} / {a}",
            a * b,
            b,
        ),
        Template(
            f"{name} ist {b} Jahre alt. Ihre Tante ist {c}-mal so alt. Wie alt ist die Tante in {a} Jahren?",
            f"{name} tiene {b} años. Su tía tiene {c} veces su edad. ¿Qué edad tendrá la tía en {a} años?",
            f"Today her aunt is {c} * {b} = {{step}} years old. By then, she will be {{step}} + {a}",
            b * c,
            b * c + a,
        ),
        Template(
            f"Ein Buch hat {a * b + 10 * c} Seiten. {name} liest {a} Tage lang je {b} Seiten. "
            "Wie viele Seiten bleiben übrig?",
            f"Un libro tiene {a * b + 10 * c} páginas. {name} lee {b} páginas al día durante {a} días. "
            "¿Cuántas páginas le quedan?",
            f"She reads {a} * {b} = {{step}} pages. The pages that are left are {a * b + 10 * c} - {{step}}",
            a * b,
            10 * c,
        ),
    ]


def example(language: str, tokenizer: Any, draw: random.Random) -> dict[str, list[int]]:
    """A problem under the study's prompt, and its English solution, on which alone the loss is taken."""
    numbers = draw.randint(3, 9), draw.randint(6, 15), draw.randint(2, 5)
    template = draw.choice(templates(draw.choice(NAMES), *numbers))
    question = langspan.build_prompt(getattr(template, language), shipped_languages()[language].keyword)
    working = template.solution.format(step=template.step)
    solution = f"{working} = {template.answer}. The answer is {template.answer}."
    messages = [{"role": "user", "content": question}]
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
    reply = [*tokenizer.encode(solution, add_special_tokens=False), tokenizer.eos_token_id]
    return {"input_ids": prompt + reply, "labels": [NOT_TRAINED_ON] * len(prompt) + reply}


def train(folder: str) -> None:
    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
    network = AutoModelForCausalLM.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)
    lora = LoraConfig(r=8, lora_alpha=16, target_modules=["q_proj", "k_proj", "v_proj", "o_proj"])
    draw = random.Random(0)
    examples = [example(language, tokenizer, draw) for language in ("de", "es") * (STEPS * BATCH // 2)]
    settings = TrainingArguments(
        folder,
        max_steps=STEPS,
        per_device_train_batch_size=BATCH,
        learning_rate=3e-4,
        lr_scheduler_type="constant",
        save_steps=SAVE_EVERY,
        save_only_model=True,
        logging_steps=SAVE_EVERY,
        remove_unused_columns=False,
        report_to="none",
    )
    collator = DataCollatorForSeq2Seq(tokenizer)
    Trainer(get_peft_model(network, lora), settings, collator, examples).train()


if __name__ == "__main__":
    train(sys.argv[1])
