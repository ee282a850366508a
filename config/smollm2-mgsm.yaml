# Real data on two cores: SmolLM2, fitted on PolyMath and evaluated on MGSM. See docs/own-study.md.
study: smollm2-mgsm
note: "A 135M model on a small part of PolyMath and MGSM: not the paper's result."

corpora:
  fit: {source: ../shared/data/polymath, label: PolyMath, problems: 24, pick: shortest}
  eval: {source: ../shared/data/mgsm, label: MGSM, problems: 40}

models:
  smollm2:
    path: HuggingFaceTB/SmolLM2-135M-Instruct
    label: SmolLM2-135M
    shape: {layers: 30, width: 576, parameters: 134_515_008}

grid:
  languages: [de, en]
  problems: 8
  examples: 2
  max_new_tokens: 96

conditions:
  languages: [de, es, fr]
  problems: 8
  examples: 2
  runs:
    smollm2: {max_new_tokens: 96}

compute: {layer_jobs: 2}
