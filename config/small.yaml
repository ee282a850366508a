# The whole study on a 0.5B model, for one ordinary GPU.
study: small
note: "A 0.5B model fitted on part of MATH: not the paper's result."

corpora:
  fit: {source: math, problems: 1000, pick: random}
  eval: {source: mgsm}

models:
  qwen2.5-0.5b:
    path: Qwen/Qwen2.5-0.5B-Instruct
    label: Qwen2.5-0.5B
    shape: {layers: 24, width: 896, parameters: 494_000_000}
