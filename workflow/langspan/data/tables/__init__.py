"""Users' tables, of responses or of problems, in every format that langspan reads."""
