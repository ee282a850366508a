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

probes: {shuffles: 2, inlp_rounds: 10}

grid:
  languages: [de, en, es]
  problems: 4
  max_new_tokens: 32

conditions:
  languages: [de, es]
  problems: 4
  runs:
    greedy: {label: SmolLM2 greedy, max_new_tokens: 32}
    sampled:
      label: SmolLM2 sampled
      max_new_tokens: 32
      temperature: 0.6
      top_p: 0.95
      conditions: [switch, instruction]
      seeds: [0, 1]

compute: {layer_jobs: 2}
