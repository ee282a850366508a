"""Where the workflow, the presets and the shipped resources are, in a checkout or an installed wheel."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "_project" if (PACKAGE / "_project").is_dir() else PACKAGE.parents[1]
RESOURCES = ROOT / "resources"


def code_digest(*names: str) -> str:
    """A digest of these modules and packages of the library. As a rule's parameter, it reruns the rule."""
    digest = hashlib.sha256()
    for name in names:
        for file in sorted([PACKAGE / name, *(PACKAGE / name).rglob("*")]):
            if file.is_file() and "__pycache__" not in file.parts:
                digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
