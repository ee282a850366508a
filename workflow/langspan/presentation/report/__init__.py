"""Reports: single HTML files that open offline, for a study, a comparison of conditions, or of methods."""
