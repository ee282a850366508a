# The question of remedies.yaml on a second task. XQuAD has no worked examples, so only the prompt's closing
# keyword is in English. Run `methods`. See docs/remedies.md.
study: remedies-xquad
note: "A 350M model fitted on XQuAD's other passages: not the paper's result."
languages: [de, en, zh]

corpora:
  fit: {source: xquad, problems: 32, pick: shortest}
  eval: {source: xquad, task: text, split: 0.2, problems: 60, pick: shortest}

models:
  granite:
    path: ibm-granite/granite-4.0-350m
    label: Granite-4.0-350M
    revision: bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2
    dtype: float32
    shape: {layers: 28, width: 1024, parameters: 352_379_904}

methods:
  condition: switch-en
  languages: [de, zh]
  max_new_tokens: 160  # `translate: both` must have room for the whole passage
  held_out: 0.8
  search: all
  baselines: all

compute: {engine: vllm, model_jobs: 2}
