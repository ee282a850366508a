"""A model with local weights: what `langspan.Model`, a study's jobs and every engine share."""
