# vLLM needs other versions of torch and transformers than langspan does, so it has an environment of its own.
# The rule `vllm_environment` installs vllm.lock in a virtual environment at envs/vllm. To have conda build it
# instead, with dependencies of pip's choice, before the first run:
#     conda env create --prefix envs/vllm --file envs/vllm.yaml
channels:
  - conda-forge
dependencies:
  - python=3.12
  - llguidance=1.7.0  # PyPI's wheel needs glibc 2.31, and this one 2.17
  - pip
  - pip:
      - vllm==0.32.0
