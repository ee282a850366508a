"""The registry of other tools' formats. Any file that none of them recognises is read as a plain table.

A format is one module with a subclass of `Log` in it, and a line here.
"""

from langspan.readers import batch, evalscope, harness, inspect_logs, lighteval, opencompass
from langspan.readers.logs import Log

LOG_FORMATS: dict[str, type[Log]] = {
    "lm-evaluation-harness": harness.HarnessLog,
    "Inspect": inspect_logs.InspectLog,
    "OpenCompass": opencompass.OpenCompassLog,
    "lighteval": lighteval.LightevalLog,
    "evalscope": evalscope.EvalscopeLog,
    "OpenAI's batch API": batch.BatchLog,
}
