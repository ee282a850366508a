"""Made-up statistics of a whole study, by default at the paper's size. No number is a measurement."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl

from langspan.presentation import Context
from langspan.presentation.catalogue import RESCORED
from langspan.stages.edits import calibrate
from langspan.statistics.bootstrap import FOR_CLAIMS, paired_bootstrap
from langspan.statistics.splitting import search, selection
from langspan.study.cells import grid_cells
from synthetic_representation import frame, geometry, probes

LANGUAGES = ("bn", "de", "en", "es", "fr", "ja", "ru", "sw", "te", "th", "zh")
MODELS = {"Qwen2.5": 28, "Qwen3": 36, "R1-Distill": 28, "GLM-Z1": 40}
RUNS = {  # label → model, thinking, hub id
    "Qwen2.5": ("Qwen2.5", None, "Qwen/Qwen2.5-7B-Instruct"),
    "Qwen3 (thinking)": ("Qwen3", True, "Qwen/Qwen3-8B"),
    "Qwen3 (non-thinking)": ("Qwen3", False, "Qwen/Qwen3-8B"),
    "R1-Distill": ("R1-Distill", None, "deepseek-ai/DeepSeek-R1-Distill-Qwen-7B"),
    "GLM-Z1": ("GLM-Z1", None, "zai-org/GLM-Z1-9B-0414"),
}
SENTENCES = {
    "bn": "রিনার কাছে তিনটি আপেল আছে এবং সে আরও পাঁচটি কিনেছে তাই মোট আটটি হয়",
    "de": "Jörg hat drei Äpfel und kauft fünf weitere dazu also besitzt er schließlich acht Stück",
    "en": "Ann has three apples and buys five more so she ends up with eight of them",
    "es": "María tiene tres manzanas y compra cinco más así que al final tendrá ocho en total",
    "fr": "Zoé a trois pommes et en achète cinq de plus donc elle en possède huit à la fin",
    "ja": "花子は りんごを 三個 持っていて さらに 五個 買ったので 全部で 八個に なります",
    "ru": "У Маши три яблока и она покупает ещё пять поэтому всего получается восемь",
    "sw": "Amina ana matufaha matatu na ananunua mengine matano kwa hivyo ana manane kwa jumla",
    "te": "సీత దగ్గర మూడు ఆపిల్స్ ఉన్నాయి ఆమె మరో ఐదు కొన్నది కాబట్టి మొత్తం ఎనిమిది",
    "th": "มาลี มีแอปเปิล สามผล และ ซื้อเพิ่ม อีกห้าผล ดังนั้น เธอมี ทั้งหมด แปดผล",
    "zh": "小明 有 三个 苹果 他又 买了 五个 所以 一共 有 八个",
}
PROMPTS = {"switch": (0.04, 0.7), "translate_test": (0.2, 1), "cue": (0, 0.2), "instruction": (0.02, 0.06)}
REPLICATES = 400
CMP = ["metric", "value", "delta", "low", "high", "p", "p_holm", "low_simultaneous", "high_simultaneous"]
CMP += ["truncation", "truncation_delta", "flagged", "problems", "clusters", "missing", "p_exact", "read_by"]


def prose(language, words, rng):
    """Words and numbers in random order, so that no two texts are alike."""
    vocabulary = SENTENCES[language].split() + [str(n) for n in rng.integers(10_000, size=3)]
    return " ".join(rng.choice(vocabulary, words))


@dataclass
class Study:
    """`effect` scales what edits and prompts change; at 0 every response is the baseline's."""

    models: dict = field(default_factory=MODELS.copy)
    runs: dict = field(default_factory=RUNS.copy)
    languages: tuple = LANGUAGES
    pivots: tuple = ("en", "zh")
    ranks: tuple = (1, 2, 3, 5, 10, 20, 50, 100)
    rank: int = 10
    doses: tuple = (0.5, 1, 1.5, 2)
    problems: int = 250
    effect: float = 1
    thinkers: tuple = ("R1-Distill", "GLM-Z1")
    instructed: tuple = ("GLM-Z1",)
    note: str | None = None
    picked: tuple = ()  # as `grid.cells`

    @cached_property
    def context(self):
        names = {label: label.replace("(", "").replace(")", "") for label in [*self.models, *self.runs]}
        paper = names if self.models == MODELS else {}
        hub_ids = {label: run[2] for label, run in self.runs.items()}
        return Context("synthetic", self.note, self.rank, paper, hub_ids, replicates=REPLICATES, rule="paper")

    @cached_property
    def provenance(self):
        record = {"path": self.note or "someone/model", "revision": "a" * 40, "layers": 6, "width": 8}
        asked = [code for code in self.languages if code not in self.pivots]
        config = {
            "note": self.note,
            "languages": list(self.languages),
            "corpora": {
                "fit": {"label": "MATH", "problems": 500},
                "eval": {"label": "MGSM", "problems": self.problems, "task": "number"},
            },
            "grid": {"doses": list(self.doses), "languages": list(self.languages), "problems": self.problems},
            "conditions": {"languages": asked, "problems": self.problems},
        }
        stamp = {"commit": "b" * 40, "device": "cuda:0", "dtype": "bfloat16", "engine": "fast"}
        return {
            "config": config,
            "models": dict.fromkeys(self.models, record),
            "versions": {"polars": "2.2.0"},
            "seconds": {"activations": 9000, "tables": 2.5},
            "stages": [
                {"stage": "responses", **stamp, "versions": {"torch": "2.13.0"}},
                {"stage": "activations", **dict.fromkeys(stamp), "versions": {}},
            ],
            "notices": ["Old and new code made parts of this report."],
        }

    @cached_property
    def frames(self):
        self.rng = np.random.default_rng(0)
        found = geometry(self) | probes(self) | self._grid() | self._conditions() | self._audits()
        return found | {twin: found[name] for name, twin in RESCORED.items()}

    @cached_property
    def cells(self):
        if self.picked:
            return list(self.picked)
        further = {"mean_svd": [r for r in (1, 4) if r < self.rank], "diffpca": [1, 4, 32]}
        return grid_cells(self.rank, self.doses, further)

    def _arms(self, group, languages, arms):
        """Scores for `arms`: name → the change in accuracy, and the share of responses that drift."""
        rng, size = np.random.default_rng(len(group)), len(languages) * self.problems
        skill, parts = rng.random(size), []
        rows = pl.DataFrame({"language": np.repeat(languages, self.problems)}).with_columns(
            id=(pl.int_range(size) % self.problems).cast(pl.String)
        )
        for condition, (gain, drift) in arms.items():
            noise = self.effect * bool(parts) * rng.normal(0, 0.04, size)
            drifted = pl.Series(rng.random(size) < drift * self.effect)
            target = pl.Series(
                rng.choice(["zh" if condition.endswith("zh") else "en", None], size, p=[0.95, 0.05]).tolist(),
                dtype=pl.String,
            )
            parts.append(
                rows.with_columns(
                    group=pl.lit(group),
                    baseline=pl.lit(next(iter(arms))),
                    condition=pl.lit(condition),
                    correct=skill + noise < 0.62 + gain * self.effect,
                    truncated=skill > 0.9 + 2 * min(gain, 0) * self.effect,
                    response_language=pl.when(drifted).then(target).otherwise("language"),
                )
            )
        faithful = pl.col("response_language").eq_missing(pl.col("language"))
        return pl.concat(parts).with_columns(faithful=faithful, joint=faithful & pl.col("correct"))

    @cached_property
    def scores(self):
        rng, arms = np.random.default_rng(1), {"baseline": (0, 0)}
        for cell in self.cells:
            drift = rng.random() ** 3 * 0.2
            arms[cell.name] = (drift / 12 - rng.random() * 0.03 * cell.dose, drift)
        arms[self.cells[0].name] = (0.04, 0.2)
        arms |= {"mean_svd-projection-r1-d1": (0.025, 0.004)} if "mean_svd-projection-r1-d1" in arms else {}
        parts = [self._arms("grid", self.languages, arms)]
        asked = [code for code in self.languages if code not in self.pivots]
        for run in self.runs:
            for seed in range(1 + (run in self.instructed)):
                names = [["switch", "translate_test", "cue"], ["switch"]][seed] + ["instruction"] * (
                    run in self.instructed
                )
                arms = {"native": (0, 0)} | {f"{n}-{p}": PROMPTS[n] for n in names for p in self.pivots}
                parts.append(self._arms(f"{run}, seed {seed}", asked, arms))
        return pl.concat(parts)

    @cached_property
    def _compared(self):
        groups = self.scores.partition_by("group", "baseline", as_dict=True)
        return {
            group: paired_bootstrap(rows, baseline, replicates=REPLICATES)
            for (group, baseline), rows in groups.items()
        }

    def _grid(self):
        scores, model = self.scores.filter(group="grid"), next(iter(self.models))
        described = frame(
            "model cell subspace operator rank:i dose:f",
            [(model, "baseline", None, None, None, None)]
            + [(model, c.name, c.subspace, c.operator, c.rank, c.dose) for c in self.cells],
        )

        def describe(rows):
            return described.join(rows.rename({"condition": "cell"}), on="cell", maintain_order="right")

        grid = describe(self._compared["grid"])
        by_language = pl.concat(
            describe(paired_bootstrap(rows, "baseline", replicates=100).drop(FOR_CLAIMS)).with_columns(
                language=pl.lit(code)
            )
            for (code,), rows in scores.group_by("language", maintain_order=True)
        )
        counts = []
        for scope, rows in (("cells", grid), ("language_cells", by_language)):
            joint, up = (
                rows.filter(pl.col("cell") != "baseline", metric="joint"),
                rows.filter(pl.col("delta") > 0),
            )
            counts += [(scope, "total", joint.height), (scope, "truncation_flagged", joint["flagged"].sum())]
            for metric in ("accuracy", "joint"):
                p = up.filter(metric=metric)["p_holm"]
                counts += [
                    (scope, f"{metric}_up", p.len()),
                    (scope, f"{metric}_up_after_holm", (p < 0.05).sum()),
                ]
        edits = dict.fromkeys(cell.edit for cell in self.cells)
        energies = [(edit, code, self.rng.random()) for edit in edits for code in self.languages]
        names = ["baseline", "baseline-rebatched", f"random-r{self.rank}", f"activation_pca-r{self.rank}"]
        controlled = self._arms("controls", self.languages, dict.fromkeys(names, (0, 0)))
        matches = [(model, name, None, None, None, None, None, 0, None, None, None) for name in names[:2]] + [
            (model, name, name.split("-")[0], self.rank, self.cells[0].name, 0.4, 2, 90, 0.01, 0, 0.02)
            for name in names[2:]
        ]
        controls = frame(
            "model cell subspace rank:i matched_to energy_ratio:f languages_out_of_reach:i "
            "changed_responses:i versus_delta:f versus_low:f versus_high:f",
            matches,
        ).join(
            paired_bootstrap(controlled, "baseline", replicates=100).drop(FOR_CLAIMS),
            left_on="cell",
            right_on="condition",
            maintain_order="right",
        )
        return {
            "grid": grid,
            "grid_by_language": by_language,
            "grid_counts": frame("scope quantity count:i", counts),
            "calibration": calibrate(self.cells, frame("edit language energy:f", energies), 0.3).drop("edit"),
            "selection": selection(scores, "baseline", splits=100).rename({"condition": "cell"}),
            "search": search(scores, "baseline", splits=10).select(pl.lit(model).alias("model"), pl.all()),
            "controls": controls,
        }

    def _conditions(self):
        parts = []
        for group, rows in self._compared.items():
            run, _, seed = group.rpartition(", seed ")
            if run:
                about = frame("run model thinking:b seed:i", [(run, *self.runs[run][:2], int(seed))])
                prompt = (
                    pl.col("condition").str.split_exact("-", 1).struct.rename_fields(["condition", "pivot"])
                )
                parts.append(
                    about.join(rows.select(prompt.struct.unnest(), *CMP), how="cross", maintain_order="right")
                )
        return {"conditions": pl.concat(parts)}

    def _audits(self):
        audit = []
        for (group, rows), rule in product(self._compared.items(), ("paper", "robust")):
            for a, f, j in zip(
                *(rows.filter(metric=m).to_dicts() for m in ("accuracy", "fidelity", "joint")), strict=True
            ):
                changes = (a["delta"], a["low"], a["high"], f["delta"], j["delta"], f["delta"])
                audit.append(
                    (group, a["condition"], rule, a["value"], *changes, -a["delta"], 2 * a["delta"], 0)
                )
        asked = ["group", "condition", "language"]
        drift = (
            self.scores.group_by(
                *asked, pl.col("response_language").fill_null("unidentified"), maintain_order=True
            )
            .len("responses")
            .with_columns(share=pl.col("responses") / pl.col("responses").sum().over(asked))
        )
        columns = (
            "group condition rule accuracy:f accuracy_delta:f low:f high:f fidelity_delta:f joint_delta:f "
            "prose_share_delta:f same_language:f drifted:f truncated:f"
        )
        return {"scorer_audit": frame(columns, audit), "drift": drift}

    def responses(self, words=(10, 40)):
        """The scores with text. No two responses are the same, and their length is in the range `words`.

        Prompt conditions have eight worked examples, and translate-test asks in the pivot language.
        """
        rng, rows, each = np.random.default_rng(2), self.scores, 300
        texts = pl.Series([prose(code, rng.integers(*words), rng) for code in LANGUAGES for _ in range(each)])
        questions = pl.Series([prose(code, 45, rng) + "?" for code in LANGUAGES for _ in range(each)])

        examples = {code: "\n\n".join(prose(code, 60, rng) for _ in range(8)) + "\n\n" for code in LANGUAGES}
        pivot = pl.coalesce(pl.col("condition").str.extract(r"-([a-z]{2})$"), "language")
        translated = pl.col("condition").str.starts_with("translate_test")
        rows = rows.with_columns(sent=pl.when(translated).then(pivot).otherwise("language"))
        worked = pl.when(group="grid").then(pl.lit("")).otherwise(pivot.replace(examples))

        def start(column):
            places = {code: place * each for place, code in enumerate(LANGUAGES)}
            return rows[column].replace_strict(places, default=places["en"], return_dtype=pl.Int64)

        return (
            rows.drop("sent")
            .with_columns(
                prompt=worked + questions.gather(start("sent") + rows["id"].cast(pl.Int64) % each),
                question=questions.gather(start("language") + rows["id"].cast(pl.Int64) % each),
                response=texts.gather(
                    start("response_language") + pl.Series(rng.integers(each, size=rows.height))
                ),
                gold=pl.lit("8"),
                answer=pl.when("correct").then(8.0).otherwise(15.0),
            )
            .with_columns(response=pl.format("{} {}", "response", pl.int_range(pl.len())))
        )


def small(**changes):
    """One model that opens no reasoning block, four languages, other ranks and doses, and no instruction."""
    settings = {
        "models": {"Tiny": 6},
        "runs": {"Tiny greedy": ("Tiny", None, "someone/tiny")},
        "languages": ("de", "en", "ja", "te"),
        "pivots": ("en",),
        "ranks": (1, 3, 8),
        "rank": 3,
        "doses": (1, 3),
        "problems": 6,
        "thinkers": (),
        "instructed": (),
        "note": "Shows the machinery, not the paper's result.",
    }
    return Study(**settings | changes)
