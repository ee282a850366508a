# What does training on English solutions do to a model's German and Spanish answers? See docs/checkpoints.md.
# First run `python resources/examples/checkpoints/train.py lora-run`, and then the target `methods`.
# Planned in advance: every checkpoint against the untrained model, in accuracy, fidelity and joint accuracy.
study: checkpoints
note: "A 350M model on MGSM's 60 shortest problems: not the paper's result."
languages: [de, en, es]

corpora:
  eval: {source: mgsm, problems: 60, pick: shortest}

models:
  granite:
    path: ibm-granite/granite-4.0-350m
    label: Granite-4.0-350M
    revision: bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2
    dtype: float32
    shape: {layers: 28, width: 1024, parameters: 352_379_904}

methods:
  languages: [de, es]
  examples: 0  # as in training
  max_new_tokens: 256
  held_out: 0
  arms:
    step: {adapters: "lora-run/checkpoint-*"}
