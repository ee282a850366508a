# The paper's question on a small multilingual model, for two CPU cores. See docs/real-data.md.
# Run `extended`.
study: granite
note: "A 350M model fitted on PolyMath: not the paper's result."

corpora:
  fit: {source: polymath, problems: 100, pick: random}
  eval: {source: mgsm}

models:
  granite:
    path: ibm-granite/granite-4.0-350m
    label: Granite-4.0-350M
    revision: bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2
    dtype: bfloat16  # as in the paper. On a CPU without AVX-512 BF16, float32 is faster.
    shape: {layers: 28, width: 1024, parameters: 352_379_904}

grid:
  languages: [de, en, es, fr, ja, zh]
  max_new_tokens: 256
  cells: [mean_svd-projection-r10-d0.5, mean_svd-projection-r1-d1]  # the two that the paper names
  controls: [random]
  control_scale: 10  # a random direction has so little energy that it needs up to 7.1
  noise_floor: false
  search: []

conditions:
  languages: [de, es, fr, ja, zh]
  pivots: [en]
  runs:
    granite: {max_new_tokens: 256, conditions: [switch, instruction]}

methods:  # a search among the paper's cells and one vector. remedies.yaml compares the known remedies.
  condition: switch-en
  languages: [de, es, fr, ja, zh]
  max_new_tokens: 256
  search: halving
  arms:
    paper: {cells: [mean_svd-projection-r10-d0.5, mean_svd-projection-r1-d1, diffpca-projection-r10-d1]}
    toward: {vector: mean_difference, against: en, blocks: [20], strengths: [0.5, 1, 1.5]}

compute: {layer_jobs: 2, batch_tokens: 131072}
