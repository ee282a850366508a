# Under English examples, which known remedy gives granite-4.0-350m the best joint accuracy on MGSM?
# Run `methods`, and then set each remedy against instruction_native on the held-out problems. See docs/remedies.md.
study: remedies
note: "A 350M model on MGSM's shortest problems: not the paper's result."
languages: [de, en, es, fr, zh]

corpora:
  fit: {source: polymath, problems: 64, pick: shortest}
  eval: {source: mgsm, problems: 50, pick: shortest}  # the model solves few of the rest

models:
  granite:
    path: ibm-granite/granite-4.0-350m
    label: Granite-4.0-350M
    revision: bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2
    dtype: float32  # bfloat16 is faster only on a CPU with AVX-512 BF16
    shape: {layers: 28, width: 1024, parameters: 352_379_904}

methods:
  condition: switch-en
  languages: [de, es, fr, zh]  # it solves 3% in Japanese, too few for any remedy to show
  examples: 2
  max_new_tokens: 160
  held_out: 0.84  # the scans cost in proportion to the rest
  search: all  # so that every remedy can be set against simply asking
  baselines: all

compute: {engine: vllm, model_jobs: 2}
