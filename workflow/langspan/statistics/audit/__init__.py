"""An audit of the scorer: a blind sample for a reader to label, and changes corrected by those labels."""
