# The public names. Type checkers and editors read this file, and `__init__.py` loads each name from it.

from .api.functions import compare as compare
from .api.functions import read as read
from .api.functions import report as report
from .api.functions import score_table as score_table
from .data.prompts import build_prompt as build_prompt
from .edit import Edit as Edit
from .edit import function_edit as function_edit
from .edit import load_edits as load_edits
from .edit import save_edits as save_edits
from .edit import shift as shift
from .errors import InputError as InputError
from .errors import LangspanWarning as LangspanWarning
from .geometry.capture import capture as capture
from .geometry.operators import fit_edit as fit_edit
from .geometry.subspaces import fit_subspace as fit_subspace
from .integrations.rewards import reward as reward
from .models.core.hooks import apply_edits as apply_edits
from .models.model import Model as Model
from .scoring import score as score
from .scoring.spans import spans as spans
