"""The stages of a study, over whole models and corpora: what the workflow's scripts call."""
