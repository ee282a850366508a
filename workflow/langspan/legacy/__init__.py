"""What earlier releases stored, and how a study takes it over."""
