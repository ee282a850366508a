"""Reports: single HTML files that open offline, for a study, a comparison of conditions, or of methods."""

from langspan.presentation.report.comparison import comparison_page, methods_page
from langspan.presentation.report.page import Page
from langspan.presentation.report.study import study_page

__all__ = ["Page", "comparison_page", "methods_page", "study_page"]
