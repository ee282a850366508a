# The demo: every stage, table and figure in minutes on two cores. See docs/config.md for the settings.
study: demo
note: "Demo on a model-written corpus: it shows the machinery, not the paper's result."

corpora:
  fit: {source: demo-fit}
  eval: {source: demo-eval}

models:
  smollm2:
    path: HuggingFaceTB/SmolLM2-135M-Instruct
    label: SmolLM2-135M
    shape: {layers: 30, width: 576, parameters: 134_515_008}

probes: {folds: 2, strengths: [0, 0.5, 1], shuffles: 1, inlp_rounds: 8}

grid:
  languages: [de, en]
  problems: 3
  max_new_tokens: 32
  strength: 0.1  # at the paper's 0.3, most cells leave this small model babbling

conditions:
  languages: [de, es]
  problems: 3
  runs:
    greedy: {label: SmolLM2 greedy, max_new_tokens: 32}
    sampled:
      label: SmolLM2 sampled
      max_new_tokens: 32
      temperature: 0.6
      top_p: 0.95
      conditions: [switch]
      seeds: [0, 1]

compute: {layer_jobs: 2, model_jobs: 2}
