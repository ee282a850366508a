"""An edit of a block's output: one frozen value for steering vectors and fitted operators, and its file."""

import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from langspan.errors import InputError
from langspan.storage import Arrays, PathLike, read_stamp, write_arrays

PREFILL, DECODE = "prefill", "decode"  # the prompt's tokens; the response's
PHASES = {PREFILL: (True, False), DECODE: (False, True), "all": (True, True)}  # does it act in each?
TERMS = ("a", "b", "centre", "vector")
FITTED_ON = ("model", "revision", "thinking")
FORMULA = "h + strength * (vector - (h - centre) @ b @ a.T)"  # `edited`, as a file states it


def edited(h: Any, a: Any, b: Any, centre: Any, vector: Any, strength: Any) -> Any:
    """The formula of every edit, for numpy arrays and torch tensors alike. `h` is (..., width)."""
    return h + strength * (vector - (h - centre) @ b @ a.T)


class _Scalable:
    """What both kinds of edit offer: copies at another strength or in another phase."""

    strength: float
    phase: str

    def __post_init__(self) -> None:
        if self.phase not in PHASES:
            raise InputError(f"An edit's phase is prefill, decode or all, not {self.phase!r}.")
        if not math.isfinite(self.strength):
            raise InputError("An edit's strength must be finite.")

    def scaled(self, factor: float) -> Self:
        """The same edit with its strength multiplied by `factor`."""
        return replace(self, strength=float(self.strength * factor))  # type: ignore[type-var]

    def in_phase(self, phase: str) -> Self:
        """The same edit on the prompt's tokens (`prefill`), the response's (`decode`) or both (`all`)."""
        return replace(self, phase=phase)  # type: ignore[type-var]

    def acts_in(self, phase: str) -> bool:
        """Whether it changes anything in `prefill` or in `decode`."""
        return self.strength != 0 and self.phase in (phase, "all")


@dataclass(frozen=True, eq=False)
class Edit(_Scalable):
    """Adds `vector` to a block's output and removes a low-rank part of it: see `edited`.

    `a` and `b` are (width, rank); `centre` and `vector` (by default zero) are (width,). All are read-only
    float64. `fitted_on` holds the `model`, `revision` and `thinking` that the edit's file recorded.
    """

    a: np.ndarray
    b: np.ndarray
    centre: np.ndarray
    strength: float = 1.0
    vector: np.ndarray = None  # type: ignore[assignment]
    phase: str = PREFILL
    fitted_on: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.vector is None:
            object.__setattr__(self, "vector", np.zeros(np.shape(self.centre)))
        for name in TERMS:
            array = np.asarray(getattr(self, name), dtype=np.float64)
            if array.flags.writeable:  # scaled copies share their arrays; a caller's own are never frozen
                array = array.copy()
                array.flags.writeable = False
            object.__setattr__(self, name, array)
        a, b, centre, vector = (array.shape for array in self.arrays)
        if len(a) != 2 or a != b or not centre == vector == a[:1]:
            raise InputError(
                "An edit needs `a` and `b` of shape (width, rank), and `centre` and `vector` of (width,)."
            )
        if not all(np.isfinite(array).all() for array in self.arrays):
            raise InputError("An edit's matrices and vectors must be finite.")
        super().__post_init__()

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.a, self.b, self.centre, self.vector

    @property
    def width(self) -> int:
        return self.a.shape[0]

    @property
    def digest(self) -> str:
        """A hash of all that decides what the edit does."""
        digest = hashlib.sha256(f"{float(self.strength).hex()} {self.phase} {self.a.shape}".encode())
        for array in self.arrays:
            digest.update(array.tobytes())
        return digest.hexdigest()

    def __call__(self, h: np.ndarray) -> np.ndarray:
        h = np.asarray(h)
        if h.shape[-1] != self.width:
            raise InputError(f"The edit has width {self.width}; the activations have {h.shape[-1]}.")
        return edited(h, *self.arrays, self.strength).astype(np.result_type(h, np.float32), copy=False)


@dataclass(frozen=True, eq=False)
class FunctionEdit(_Scalable):
    """A Python function as an edit: h + strength · (function(h) − h)."""

    function: Callable[[Any], Any]
    strength: float = 1.0
    phase: str = PREFILL


AnyEdit = Edit | FunctionEdit
Edits = Mapping[int, AnyEdit | Callable[[Any], Any]]  # by block; a bare function acts in prefill


def shift(vector: Any, phase: str = "all") -> Edit:
    """The edit h + strength · vector, at strength 1. `vector` is a list, an array or a tensor."""
    if hasattr(vector, "detach"):  # a torch tensor, of any device and dtype
        vector = vector.detach().cpu().double().numpy()
    try:
        array = np.asarray(vector, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"A steering vector is a list, array or tensor of numbers: {error}") from error
    if array.squeeze().ndim != 1:
        raise InputError(f"A steering vector has the shape (width,), not {array.shape}: give one per block.")
    nothing = np.zeros((array.size, 0))
    return Edit(nothing, nothing, np.zeros(array.size), vector=array.squeeze(), phase=phase)


def function_edit(function: Callable[[Any], Any], phase: str = PREFILL) -> FunctionEdit:
    """An edit from a function that maps a float32 torch tensor (rows, tokens, width) to its replacement."""
    return FunctionEdit(function, phase=phase)


def check_edits(edits: Edits, layers: int, width: int, name: str = "The edits") -> dict[int, AnyEdit]:
    """The edits by block, once they are known to fit a model of this size. `name` starts each message."""
    if not isinstance(edits, Mapping):
        raise InputError(f"{name}: edits are a mapping from block to Edit, such as {{12: edit}}.")
    checked: dict[int, AnyEdit] = {}
    for block, edit in edits.items():
        if not isinstance(block, Integral) or not 0 <= block < layers:
            raise InputError(f"{name}: there is no block {block!r}; the model has blocks 0 to {layers - 1}.")
        where = f"{name}, block {block}"
        if isinstance(edit, Edit) and edit.width != width:
            raise InputError(f"{where}: the edit has width {edit.width}; the model has {width}.")
        if not (isinstance(edit, FunctionEdit) or callable(edit)):
            raise InputError(
                f"{where}: expected an Edit or a function, not {type(edit).__name__}. "
                "langspan.shift makes an Edit of a vector."
            )
        checked[int(block)] = edit if isinstance(edit, AnyEdit) else FunctionEdit(edit)
    return checked


def edit_arrays(edit: Edit, prefix: str) -> dict[str, np.ndarray]:
    """The edit as named arrays. `phases` says whether it acts in prefill, and whether in decoding."""
    fields = dict(zip(TERMS, edit.arrays, strict=True))
    fields |= {"strength": np.array([float(edit.strength)]), "phases": np.array(PHASES[edit.phase])}
    return {f"{prefix}/{name}": array for name, array in fields.items()}


def edit_from(arrays: Mapping[str, np.ndarray], prefix: str) -> Edit:
    """The inverse of `edit_arrays`. Files of format 1 have no `vector` and act in prefill."""
    a, b, centre, strength = (arrays[f"{prefix}/{name}"] for name in ("a", "b", "centre", "strength"))
    if f"{prefix}/phases" not in arrays:
        return Edit(a, b, centre, float(strength[0]))
    phase = {acts: name for name, acts in PHASES.items()}[tuple(arrays[f"{prefix}/phases"].tolist())]
    return Edit(a, b, centre, float(strength[0]), arrays[f"{prefix}/vector"], phase)


def save_edits(edits: Mapping[int, Edit], path: PathLike, made_by: Mapping[str, Any] | None = None) -> None:
    """Store edits by block, with their formula. `made_by` may name `model`, `revision` and `thinking`."""
    if not isinstance(edits, Mapping) or not all(isinstance(k, Integral) and k >= 0 for k in edits):
        raise InputError("save_edits takes a mapping from block (0, 1, …) to Edit, such as {12: edit}.")
    arrays: dict[str, np.ndarray] = {}
    known: dict[str, Any] = {}
    for block, edit in edits.items():
        if not isinstance(edit, Edit):
            raise InputError(
                f"Block {block}: only an Edit can be saved, not a {type(edit).__name__}. "
                "langspan.shift makes an Edit of a vector."
            )
        arrays |= edit_arrays(edit, str(block))
        known.update(edit.fitted_on)
    write_arrays(arrays, path, {**known, **(made_by or {}), "formula": FORMULA})


def load_edits(path: PathLike) -> dict[int, Edit]:
    """The block → edit mapping that `save_edits` or the workflow's export stored."""
    arrays, made_by = Arrays(path), read_stamp(path)["made_by"]
    blocks = {name.rpartition("/")[0] for name in arrays}
    if not all(block.isdecimal() for block in blocks):
        raise InputError(f"{path} is not an exported edit: those are under results/<study>/edits/export/.")
    fitted_on = {key: made_by[key] for key in FITTED_ON if key in made_by}
    return {int(k): replace(edit_from(arrays, k), fitted_on=fitted_on) for k in sorted(blocks, key=int)}
