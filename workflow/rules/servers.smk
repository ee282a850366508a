from langspan.models.engines.vllm.environment import LOCK as VLLM_LOCK

if os.path.exists(VLLM):

    rule vllm_environment:
        """vLLM's environment is there. It may be the user's own, so nothing builds it again."""
        input:
            VLLM,

else:

    rule vllm_environment:
        """vLLM in a virtual environment of its own. It is built here, since compute nodes are offline."""
        output:
            VLLM,
        log:
            f"{LOGS}/vllm_environment.log",
        localrule: True
        conda:
            ENV
        params:
            python=sys.executable,
            folder=lambda wildcards, output: Path(output[0]).parents[1],
            lock=str(VLLM_LOCK),
        shell:
            "({params.python:q} -m venv --clear {params.folder:q}"
            " && {params.folder:q}/bin/python -I -m pip install --no-deps --only-binary :all:"
            " --requirement {params.lock:q}) > {log:q} 2>&1"
