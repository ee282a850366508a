# Every rule's environment under `--software-deployment-method conda`.
# It holds langspan's dependencies. The library itself is the copy that started Snakemake, which passes
# its own search path on to every script.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - accelerate==1.16.0
      - babel==2.19.0
      - backports.zstd==1.9.0
      - fastexcel==0.22.0
      - fonttools==4.69.1
      - grimp==3.21
      - huggingface-hub==2.8.0
      - icu4py==1.2.0
      - jinja2==3.1.6
      - joblib==1.6.0
      - langdetect==1.0.9
      - lazy-loader==0.6
      - math-verify==0.9.0
      - matplotlib==3.11.2
      - ml-dtypes==0.7.0
      - more-itertools==11.2.1
      - narwhals==2.31.0
      - numpy==2.4.6
      - opencc==1.4.2
      - peft==0.22.0
      - polars==2.2.0
      - psutil==7.2.2
      - py3langid==0.4.0
      - pycld2==0.42
      - pydantic==2.14.4
      - pystemmer==3.1.0
      - pyyaml==6.0.5
      - regex==2026.12.23
      - requests==2.34.2
      - rich==15.0.0
      - rjieba==0.2.2
      - safetensors==0.8.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - tenacity==9.2.1
      - threadpoolctl==3.8.0
      - torch==2.13.0
      - tqdm==4.70.2
      - transformers==5.27.1
      - typer==0.29.5
      - xlsxwriter==3.3.7
