# The terms of a report besides the metrics: each with the pattern by which a text uses it, and its meaning.
Change:
  pattern: points?\b|change
  meaning: the difference from the baseline on the same problems, in percentage points; 0.00 means no change.
Robust rule:
  pattern: robust
  meaning: >-
    the scoring that reads a response as a speaker of its language would: the last stated answer, in any
    language's number format, and the language of the prose without its formulas and names.
The paper's rule:
  pattern: paper('s)? (own |scoring )?rule
  meaning: >-
    the scoring of the paper's authors: the last number, and the language by the commonest script.
Significant:
  pattern: significant
  meaning: >-
    unlikely to be chance: p is under 0.05, allowing for the other changes tested.
Flagged:
  pattern: flagged
  meaning: truncated responses or doubtful readings could account for the result.
Drift:
  pattern: drift
  meaning: answering in another language than the one asked.
Subspace:
  pattern: subspace|Mean-SVD|DiffPCA
  meaning: >-
    a few directions (its rank) among a layer's activations. Mean-SVD fits them to the languages' means,
    DiffPCA to the differences between translations, Activation-PCA with no language labels.
Capture:
  pattern: capture
  meaning: the share of the variation between a problem's translations that lies in a subspace, from 0 to 1.
Probe:
  pattern: probe
  meaning: >-
    a linear classifier that tells the language from an activation. A clean probe sees it unedited; after a
    subspace is removed, a frozen probe stays as it was and a retrained one is fitted again.
Designated layer:
  pattern: designated
  meaning: the interior layer at which held-out Mean-SVD capture is lowest.
Cell:
  pattern: cells?\b
  meaning: >-
    one edit of the model's activations, named by its subspace, operator (how the subspace is removed), rank
    and dose: a name that ends in -r10-d1 has rank 10 and dose 1. The cells make up the grid.
Projection:
  pattern: cells?\b|projection
  meaning: the operator that removes all that lies in the subspace.
Oblique:
  pattern: cells?\b|oblique
  meaning: >-
    the operator that removes the subspace along the directions in which activations vary together, and not at
    right angles.
Wiener:
  pattern: cells?\b|Wiener
  meaning: the operator that removes only the part which is estimated to come from the language.
Dose:
  pattern: doses?\b
  meaning: how far an edit moves the activations; at 1, as far as the reference projection.
Switch:
  pattern: switch
  meaning: >-
    a prompt whose worked examples and answer cue are in a pivot language (switch-en: English), while the
    problem keeps its own. Its baseline is the native prompt, all in the problem's language.
Instruction:
  pattern: instruction
  meaning: a switch with a line that asks for the problem's language.
Translate-test:
  pattern: translate.test
  meaning: a prompt wholly in the pivot language, the problem too.
Arm:
  pattern: arms?\b
  meaning: one method at one strength.
Held out:
  pattern: held.out
  meaning: problems that played no part in a fit or a choice.
Truncated:
  pattern: truncat
  meaning: cut off by the token limit, which can lower accuracy by itself.
Doubtful:
  pattern: doubt
  meaning: scored, but with a sign that the scorer may have misread the answer or language.
Audit:
  pattern: audit(ed)? (change|interval)|the audit\b
  meaning: a reader's check of a blind sample, by whose findings a change is corrected.
Simultaneous interval:
  pattern: simultaneous
  meaning: one that holds at 95% for all the changes compared at once, and so allows for picking the best.
Holm's p:
  pattern: Holm
  meaning: the p-value, raised to allow for the number of changes tested.
Energy:
  pattern: energy
  meaning: the mean squared size of an edit, relative to the activation's.
INLP:
  pattern: INLP
  meaning: removing a probe's directions and training it again, over and over.
LEACE:
  pattern: LEACE
  meaning: the smallest linear change after which no linear probe beats chance on the fitted data.
