"""An audit of the scorer: a blind sample for a reader to label, and changes corrected by those labels."""

from langspan.statistics.audit.labels import Audit, OtherResponsesError, is_faithful, labelled
from langspan.statistics.audit.sample import as_shown, ordered, sheet

__all__ = [
    "Audit",
    "OtherResponsesError",
    "as_shown",
    "is_faithful",
    "labelled",
    "ordered",
    "sheet",
]
