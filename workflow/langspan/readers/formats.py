"""The registry of other tools' formats. Any file that none of them recognises is read as a plain table.

A format is one module with a `LogFormat` in it, and a line here.
"""

from langspan.readers import batch, evalscope, harness, inspect_logs, lighteval, opencompass
from langspan.readers.logs import LogFormat

LOG_FORMATS: dict[str, LogFormat] = {
    "lm-evaluation-harness": harness.FORMAT,
    "Inspect": inspect_logs.FORMAT,
    "OpenCompass": opencompass.FORMAT,
    "lighteval": lighteval.FORMAT,
    "evalscope": evalscope.FORMAT,
    "OpenAI's batch API": batch.FORMAT,
}
