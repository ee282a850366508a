import subprocess
import sys

import pytest
from pydantic import ValidationError

from langspan.study.server import ServerSettings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "http://127.0.0.1:1", "command": ["serve", "{port}"]}, "not both"),
        ({"command": ["serve"]}, "listen on"),
        ({"kind": "llama.cpp"}, "GGUF"),
        ({"url": "127.0.0.1:1"}, "url"),
        ({"url": "http://me:secret@127.0.0.1:1"}, "url"),  # the config is copied into results
        ({"port": 1}, "Extra inputs"),
    ],
)
def test_unusable_settings_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        ServerSettings(**settings)


def test_reading_settings_or_checkpoint_records_loads_no_model_library():
    code = "import sys, langspan.study.server, langspan.models.checkpoints\n"
    code += "print({'torch', 'transformers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
