"""What jobs cost, what they ask of SLURM, and `langspan plan`. Profiles import the two names below."""

from langspan.cluster.slurm import default_resources, status_command
