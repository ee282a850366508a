# The paper. Every setting that is not named here has the paper's value by default: see docs/config.md.
study: paper

corpora:
  fit: {source: math}
  eval: {source: mgsm}

models:
  qwen2.5:
    path: Qwen/Qwen2.5-7B-Instruct
    label: Qwen2.5
    thinking: null
    shape: {layers: 28, width: 3584, parameters: 7_600_000_000}
  qwen3:
    path: Qwen/Qwen3-8B
    label: Qwen3
    thinking: false
    shape: {layers: 36, width: 4096, parameters: 8_200_000_000}
  r1-distill:
    path: deepseek-ai/DeepSeek-R1-Distill-Qwen-7B
    label: R1-Distill
    thinking: null
    shape: {layers: 28, width: 3584, parameters: 7_600_000_000}
  glm-z1:
    path: zai-org/GLM-Z1-9B-0414
    label: GLM-Z1
    thinking: null
    shape: {layers: 40, width: 4096, parameters: 9_400_000_000}

grid: {model: qwen2.5}

statistics: {rule: paper}

compute: {engine: vllm}  # `auto` takes langspan's own engine, and keeps the responses so far

conditions:
  runs:
    qwen2.5:
      max_new_tokens: 1024
      conditions: [switch, translate_test, cue]
    qwen3-thinking: &qwen3
      model: qwen3
      label: Qwen3 thinking
      thinking: true
      max_new_tokens: 16384
      temperature: 0.6
      top_p: 0.95
      top_k: 20
      conditions: [switch, translate_test, cue]
    qwen3-non-thinking:
      <<: *qwen3
      label: Qwen3 non-thinking
      thinking: false
    r1-distill:
      max_new_tokens: 16384
      temperature: 0.6
      top_p: 0.95
      conditions: [switch, translate_test, cue]
    glm-z1:
      max_new_tokens: 16384
      temperature: 0.6
      top_p: 0.95
      conditions: [switch, translate_test, cue, instruction]
      seeds: [0, 1]
      repeated: [switch, instruction]
