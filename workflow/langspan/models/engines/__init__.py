"""What generates from local weights: transformers' `generate()`, the fast engine, and vLLM."""
