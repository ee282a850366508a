"""Parallel corpora: where they are, reading them, and checking that they are aligned."""

from langspan.corpora.sources import corpus_files, describe, load_corpus, load_examples
from langspan.corpora.split import clusters
