"""The terms of a report, each explained once, where the page first uses it."""

import re

from langspan.statistics.metrics import GRADED, METRICS

# A text uses any other metric by its label.
_PATTERNS = {"accuracy": r"(?<!probe )accuracy(?! of)", "joint accuracy": r"joint(?! grade)"}

# A term, the pattern by which a text uses it, and its meaning.
_TERMS = (
    *(
        (
            metric.words.removeprefix("the ").capitalize(),
            _PATTERNS.get(metric.words, metric.label),
            f"{metric.meaning}.",
        )
        for metric in dict.fromkeys([*METRICS.values(), *GRADED.values()])
    ),
    (
        "Change",
        r"points?\b|change",
        "the difference from the baseline on the same problems, in percentage points; 0.00 means no change.",
    ),
    (
        "Robust rule",
        r"robust",
        "the scoring that reads a response as a speaker of its language would: the last stated answer, in "
        "any language's number format, and the language of the prose without its formulas and names.",
    ),
    (
        "The paper's rule",
        r"paper('s)? (own |scoring )?rule",
        "the scoring of the paper's authors: the last number, and the language by the commonest script.",
    ),
    (
        "Significant",
        r"significant",
        "unlikely to be chance: p is under 0.05, allowing for the other changes tested.",
    ),
    ("Flagged", r"flagged", "truncated responses or doubtful readings could account for the result."),
    ("Drift", r"drift", "answering in another language than the one asked."),
    (
        "Subspace",
        r"subspace|Mean-SVD|DiffPCA",
        "a few directions (its rank) among a layer's activations. Mean-SVD fits them to the languages' "
        "means, DiffPCA to the differences between translations, Activation-PCA with no language labels.",
    ),
    (
        "Capture",
        r"capture",
        "the share of the variation between a problem's translations that lies in a subspace, from 0 to 1.",
    ),
    (
        "Probe",
        r"probe",
        "a linear classifier that tells the language from an activation. A clean probe sees it unedited; "
        "after a subspace is removed, a frozen probe stays as it was and a retrained one is fitted again.",
    ),
    ("Designated layer", r"designated", "the interior layer at which held-out Mean-SVD capture is lowest."),
    (
        "Cell",
        r"cells?\b",
        "one edit of the model's activations, named by its subspace, operator (how the subspace is removed), "
        "rank and dose: a name that ends in -r10-d1 has rank 10 and dose 1. The cells make up the grid.",
    ),
    ("Projection", r"cells?\b|projection", "the operator that removes all that lies in the subspace."),
    (
        "Oblique",
        r"cells?\b|oblique",
        "the operator that removes the subspace along the directions in which activations vary together, and "
        "not at right angles.",
    ),
    (
        "Wiener",
        r"cells?\b|Wiener",
        "the operator that removes only the part which is estimated to come from the language.",
    ),
    ("Dose", r"doses?\b", "how far an edit moves the activations; at 1, as far as the reference projection."),
    (
        "Switch",
        r"switch",
        "a prompt whose worked examples and answer cue are in a pivot language (switch-en: English), while "
        "the problem keeps its own. Its baseline is the native prompt, all in the problem's language.",
    ),
    ("Instruction", r"instruction", "a switch with a line that asks for the problem's language."),
    ("Translate-test", r"translate.test", "a prompt wholly in the pivot language, the problem too."),
    ("Arm", r"arms?\b", "one method at one strength."),
    ("Held out", r"held.out", "problems that played no part in a fit or a choice."),
    ("Truncated", r"truncat", "cut off by the token limit, which can lower accuracy by itself."),
    (
        "Doubtful",
        r"doubt",
        "scored, but with a sign that the scorer may have misread the answer or language.",
    ),
    (
        "Audit",
        r"audit(ed)? (change|interval)|the audit\b",
        "a reader's check of a blind sample, by whose findings a change is corrected.",
    ),
    (
        "Simultaneous interval",
        r"simultaneous",
        "one that holds at 95% for all the changes compared at once, and so allows for picking the best.",
    ),
    ("Holm's p", r"Holm", "the p-value, raised to allow for the number of changes tested."),
    ("Energy", r"energy", "the mean squared size of an edit, relative to the activation's."),
    ("INLP", r"INLP", "removing a probe's directions and training it again, over and over."),
    (
        "LEACE",
        r"LEACE",
        "the smallest linear change after which no linear probe beats chance on the fitted data.",
    ),
)


class Glossary:
    """The terms that one page has yet to explain."""

    def __init__(self) -> None:
        self._unexplained = list(_TERMS)

    def first_used(self, *texts: str) -> list[tuple[str, str]]:
        """The terms in these texts that no earlier text had, with their meanings."""
        text = " ".join(texts)
        used = [term for term in self._unexplained if re.search(rf"\b(?:{term[1]})", text, re.IGNORECASE)]
        self._unexplained = [term for term in self._unexplained if term not in used]
        return [(name, meaning) for name, _, meaning in used]
