"""Did a multilingual accuracy gain improve the model, or only change its language?

The public API is the names in `_HOMES` and the dotted paths in `PUBLIC_PATHS`: what the manual shows. Any
other name may change in any release. A name loads on first use, so `import langspan` never imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langspan.api.functions import compare, read, report, score_table
    from langspan.data.prompts import build_prompt
    from langspan.edit import Edit, function_edit, load_edits, save_edits, shift
    from langspan.errors import InputError, LangspanWarning
    from langspan.geometry.capture import capture
    from langspan.geometry.operators import fit_edit
    from langspan.geometry.subspaces import fit_subspace
    from langspan.integrations.rewards import reward
    from langspan.models.core.hooks import apply_edits
    from langspan.models.model import Model
    from langspan.scoring import score
    from langspan.scoring.spans import spans

_HOMES = {
    "compare": "api.functions",
    "read": "api.functions",
    "report": "api.functions",
    "score_table": "api.functions",
    "build_prompt": "data.prompts",
    "Edit": "edit",
    "function_edit": "edit",
    "load_edits": "edit",
    "save_edits": "edit",
    "shift": "edit",
    "InputError": "errors",
    "LangspanWarning": "errors",
    "capture": "geometry.capture",
    "fit_edit": "geometry.operators",
    "fit_subspace": "geometry.subspaces",
    "reward": "integrations.rewards",
    "apply_edits": "models.core.hooks",
    "Model": "models.model",
    "score": "scoring",
    "spans": "scoring.spans",
}
PUBLIC_PATHS = (  # for profiles, other tools' settings and the command line
    "cluster.default_resources",
    "cluster.status_command",
    "config.preset_path",
    "config.reference",
    "integrations.harness_metrics",
    "integrations.inspect_scorer",
    "storage.read_stamp",
)
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'langspan' has no attribute {name!r}")
    try:
        return getattr(import_module(f"langspan.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        from langspan.project import needs_full_install

        if advice := needs_full_install(f"langspan.{name}", error.name):
            error.add_note(advice)
        raise


def __dir__() -> list[str]:
    return __all__
