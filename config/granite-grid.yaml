# All 37 cells of the paper's grid through vLLM, cut down to what two CPU cores can do. See docs/real-data.md.
# Run `results/granite-grid/tables/table1.md`, which needs no probes and no prompt conditions.
study: granite-grid
note: "A 350M model on MGSM's 80 shortest problems: not the paper's result."

corpora:
  fit: {source: polymath, problems: 64, pick: shortest}
  eval: {source: mgsm, problems: 80, pick: shortest}

models:
  granite:
    path: ibm-granite/granite-4.0-350m
    label: Granite-4.0-350M
    revision: bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2
    dtype: bfloat16  # on a CPU without AVX-512 BF16, use float32
    shape: {layers: 28, width: 1024, parameters: 352_379_904}

grid:
  languages: [de, en, es]  # of those that the model can do, the ones with the fewest tokens
  examples: 2
  max_new_tokens: 128  # with eight examples, 92% to 94% of its unedited responses to these are shorter

compute: {engine: vllm, layer_jobs: 1}
