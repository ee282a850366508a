"""Did a multilingual accuracy gain improve the model, or only change its language?

The public API is the names in `__init__.pyi` and the dotted paths in `PUBLIC_PATHS`: what the manual shows.
Any other may change in any release. A name loads on first use, so `import langspan` never imports torch.
"""

from typing import Any

import lazy_loader

PUBLIC_PATHS = (  # for profiles, other tools' settings and the command line
    "cluster.default_resources",
    "cluster.status_command",
    "config.preset_path",
    "config.reference",
    "integrations.harness_metrics",
    "integrations.inspect_scorer",
    "storage.read_stamp",
)
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    try:
        return _load(name)
    except ModuleNotFoundError as error:
        from langspan.project import needs_full_install

        if advice := needs_full_install(f"langspan.{name}", error.name):
            error.add_note(advice)
        raise
