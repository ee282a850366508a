from langspan.presentation.figures import Drawing, write_figures  # noqa: F401
from langspan.presentation.figures.comparison import endings, every_figure  # noqa: F401
