"""Generation under edits inside stock vLLM, which runs as another process in an environment of its own.

The files in `inside/` run there. They import only torch, numpy and vLLM, and nothing of langspan.
"""
