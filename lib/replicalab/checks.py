"""Types that carry their allowed range, shared by the library's arguments and the notebooks' parameters."""

import functools
import inspect
import math
import re
import reprlib
import typing
from collections.abc import Callable
from typing import Annotated, Any, ParamSpec, TypeVar

import numpy as np
from pydantic import BeforeValidator, TypeAdapter, ValidationError

P = ParamSpec("P")
T = TypeVar("T")


def _number(description: str, accepts: Callable[[float], bool], kind: type) -> BeforeValidator:
    def convert(value: Any) -> Any:
        if isinstance(value, str):
            value = value.strip().replace("\N{MINUS SIGN}", "-")
            if re.fullmatch(r"[-+]?[\d.]*(,[\d.]+)+([eE][-+]?\d+)?", value):
                raise ValueError(
                    f"{description}, written without a decimal comma or commas between thousands"
                )
            if value.isdecimal():
                value = int(value)
        try:
            number = math.nan if isinstance(value, bool | np.bool_) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not (math.isfinite(number) and accepts(number)):
            raise ValueError(description)
        return kind(value if isinstance(value, int | np.integer) else number)  # large seeds keep every digit

    return BeforeValidator(convert)


def whole(low: int, high: int) -> BeforeValidator:
    """Range of an `Annotated[int, ...]`, both ends included. `1e5` and `"100_000"` are whole numbers."""
    description = f"a whole number from {low:,} to {high:,}"
    return _number(description, lambda x: x.is_integer() and low <= x <= high, int)


def real(low: float, high: float, *, exclusive: bool = False) -> BeforeValidator:
    """Range of an `Annotated[float, ...]`."""
    if exclusive:
        return _number(f"a number strictly between {low:g} and {high:g}", lambda x: low < x < high, float)
    return _number(f"a number from {low:g} to {high:g}", lambda x: low <= x <= high, float)


def one_of(*names: str) -> BeforeValidator:
    """Choices of an `Annotated[str, ...]`, in any letter case."""

    def convert(value: Any) -> str:
        for name in names:
            if str(value).strip().lower() == name.lower():
                return name
        raise ValueError("one of " + ", ".join(map(repr, names)))

    return BeforeValidator(convert)


Seed = Annotated[int, whole(0, 2**64)]
Sweeps = Annotated[int, whole(1, 10**8)]

_adapter = functools.cache(TypeAdapter)


def convert(name: str, value: Any, annotation: Any) -> Any:
    """`value` as the annotated type, or a ValueError that names the argument and its range."""
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as failure:
        problem = failure.errors()[0]
        if problem["type"] == "value_error":
            reason = f"must be {problem['ctx']['error']}"
        else:
            reason = f"is not valid ({problem['msg']})"
        raise ValueError(f"{name} {reason}; got {reprlib.repr(problem['input'])}") from None


def _ranges(owner: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(owner, include_extras=True)
    return {
        name: hint
        for name, hint in hints.items()
        if any(typing.get_origin(part) is Annotated for part in (hint, *typing.get_args(hint)))
    }


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Convert and check every argument whose type is `Annotated`, or an optional or list of one."""
    signature = inspect.signature(function)
    ranges = functools.cache(lambda: _ranges(function))

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            if name in ranges():
                bound.arguments[name] = convert(name, value, ranges()[name])
        return function(*bound.args, **bound.kwargs)

    return wrapper


def check_fields(instance: Any) -> None:
    """The same for a frozen dataclass; call it from `__post_init__`."""
    for name, hint in _ranges(type(instance)).items():
        object.__setattr__(instance, name, convert(name, getattr(instance, name), hint))
