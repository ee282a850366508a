# The default completions server. vLLM needs other versions of torch and transformers than langspan does,
# so it has an environment of its own, where `server.environment` looks by default:
#     conda env create --prefix envs/vllm --file envs/vllm.yaml
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - vllm==0.35.0
