"""Putting a report together: its template, style, scripts, terms and responses, in a file of bounded size."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
import yaml

from langspan.presentation.report.archive import embed
from langspan.presentation.report.browser import Responses
from langspan.presentation.report.exhibits import Exhibit
from langspan.presentation.report.provenance import Provenance, models_fact, origin
from langspan.presentation.wording import Row, language_name
from langspan.statistics.metrics import GRADED, METRICS
from langspan.storage import PathLike, write_text

MAX_BYTES = 19_000_000

_TEMPLATES = Path(__file__).parent / "templates"
_SCRIPTS = ("tables.js", "maps.js", "texts.js", "spans.js", "pair.js", "menus.js", "address.js")
_DATA = "<!--responses-->"  # no label can hold it, since labels are escaped
# A text uses any other metric by its label.
_PATTERNS = {"accuracy": r"(?<!probe )accuracy(?! of)", "joint accuracy": r"joint(?! grade)"}
_TERMS = {  # each is explained once, where the page first uses it
    metric.words.removeprefix("the ").capitalize(): {
        "pattern": _PATTERNS.get(metric.words, metric.label),
        "meaning": f"{metric.meaning}.",
    }
    for metric in (*METRICS.values(), *GRADED.values())
} | yaml.safe_load((_TEMPLATES / "terms.yaml").read_bytes())


def _read(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _first_used(unexplained: dict[str, dict[str, str]], *texts: str) -> list[tuple[str, str]]:
    """The terms in these texts, with their meanings. They are taken out of a page's `unexplained` ones."""
    text = " ".join(texts)
    used = [name for name, term in unexplained.items() if re.search(rf"(?i)\b(?:{term['pattern']})", text)]
    return [(name, unexplained.pop(name)["meaning"]) for name in used]


def _address(anchor: str, **view: str | None) -> str:
    """A link within the page, as address.js reads it."""
    query = urlencode({key: value for key, value in view.items() if value is not None})
    return f"#{anchor}?{query}" if query else f"#{anchor}"


@dataclass(frozen=True)
class Page:
    """A report: what every page has, and the `values` that its own `template` reads besides.

    `facts` say what was run, and `summary` is for the terminal. A study's page also has its `provenance`,
    `note` and `language_names`.
    """

    template: str
    title: str
    facts: Mapping[str, str]
    exhibits: Sequence[Exhibit]
    responses: Responses | None
    values: Mapping[str, Any]
    provenance: Provenance | None = None
    note: str | None = None
    language_names: Mapping[str, str] = field(default_factory=dict)
    summary: Sequence[str] = ()
    about: str | None = None  # a line on the model and the data
    descriptions: Mapping[str, str] = field(default_factory=dict)  # a line for any of the conditions
    notices: Sequence[str] = ()  # how the responses were read
    start: str | None = None  # the condition that the responses open on

    def of_study(self, provenance: Provenance) -> "Page":
        """The same page under a study's name, with its models and what produced it."""
        facts = {**models_fact(provenance), **self.facts}
        return replace(self, title=provenance["config"]["study"], facts=facts, provenance=provenance)

    def html(self) -> str:
        """The whole file. The responses get what the rest leaves of `MAX_BYTES`; nothing else is cut."""
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_TEMPLATES),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        script = '"use strict";\n' + "\n".join(map(_read, _SCRIPTS))
        environment.globals |= {
            **vars(self),
            **self.values,
            "exhibits": {exhibit.anchor: exhibit for exhibit in self.exhibits},
            "origin": self.provenance and origin(self.provenance),
            "address": _address,
            "responses_of": self._link,
            "first_used": partial(_first_used, dict(_TERMS)),
            "language_name": partial(language_name, own=self.language_names),
            "style": _read("page.css"),
            "script": script,
            "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        }
        page = environment.get_template(self.template).render()
        data = self.responses.data(MAX_BYTES - len(page.encode()), self.start) if self.responses else None
        return page.replace(_DATA, embed(data))

    def save(self, path: PathLike) -> None:
        write_text(self.html(), path)

    def _link(self, row: Row | None) -> str | None:
        """The link to a row's responses, if the page has them."""
        view = self.responses.find(row) if self.responses and row else None
        return _address("responses", **view) if view else None
