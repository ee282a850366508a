"""The fast engine: the model's own blocks, with continuous batching and a prefix cache."""
