"""The language table: what prompts and scorers need to know about a language is data."""

from collections.abc import Mapping
from functools import cache

import yaml
from pydantic import BaseModel, ConfigDict, Field

from langspan.errors import InputError
from langspan.project import RESOURCES


class Language(BaseModel):
    """One row of the table. Prompts use `name` and `keyword`; the rest is for scoring."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = Field(min_length=1, description="The language's name in English.")
    keyword: str = Field(min_length=1, description="The word for 'Answer' that ends a prompt.")
    script: str = Field(description="The Unicode script of its letters, such as `Latin` or `Hangul`.")


@cache
def shipped_languages() -> dict[str, Language]:
    """The paper's eleven, in its order."""
    table = yaml.safe_load((RESOURCES / "languages.yaml").read_text(encoding="utf-8"))
    return {code: Language(**row) for code, row in table.items()}


def language_code(written: str, languages: Mapping[str, Language]) -> str:
    """The table's code for a language as people write it: `DE`, `zh-CN`, `German`."""
    text = written.strip().lower().replace("_", "-")
    for code, language in languages.items():
        if code in (text, text.partition("-")[0]) or text == language.name.lower():
            return code
    raise InputError(f"unknown language {written!r}; the known ones are {', '.join(languages)}")
