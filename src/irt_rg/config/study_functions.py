"""A user's own generator, method or outcome: a Python function that can travel, and whose changes show."""

import hashlib
import inspect
import pickle
import runpy
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from io import BytesIO
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from random import Random
from traceback import extract_tb
from types import CodeType, ModuleType
from typing import Any, Self

from pydantic import PrivateAttr

from irt_rg.config.base import Settings
from irt_rg.errors import InputError, RunError
from irt_rg.text import quoted, suggestion

type Functions = str | PathLike | Mapping[str, Callable] | Iterable[Callable]

PACKAGE = Path(__file__).parents[1]


class Function(Settings):
    """Only `of` gives it code, so no file of settings can."""

    name: str
    source: str  # a digest of the code, and of whatever of the user's own it refers to
    _pickled: bytes = PrivateAttr(b"")

    @classmethod
    def of(cls, name: str, function: Callable) -> Self:
        import cloudpickle

        modules: set[ModuleType] = set()
        try:
            contents = repr(_contents(function, set(), modules))
            made = cls(name=name, source=hashlib.sha256(contents.encode()).hexdigest()[:12])
            for module in modules:  # a worker on another machine cannot import them
                cloudpickle.register_pickle_by_value(module)
            made._pickled = _pickled(function)
        except (TypeError, AttributeError, pickle.PicklingError) as error:
            raise InputError(
                f"`{name}` cannot be sent to a worker ({str(error)[-200:]}). "
                "Open files and connections inside the function."
            ) from None
        finally:
            for module in modules:
                if module.__name__ in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.unregister_pickle_by_value(module)
        return made

    def __call__(self, *given: Any, **arguments: Any) -> Any:
        """Each call has a fresh copy, so that no fit depends on those that its worker did before."""
        try:
            return pickle.loads(self._pickled)(*given, **arguments)
        except (Exception, SystemExit) as error:
            raise RunError(f"`{self.name}` raised {_described(error)}") from None


def load_functions(functions: Functions) -> dict[str, Callable]:
    """By name: those that a Python file defines, or those given."""
    if isinstance(functions, Mapping):
        return dict(functions)
    if not isinstance(functions, str | PathLike):
        return {function.__name__: function for function in functions}
    sys.path.insert(0, folder := str(Path(functions).resolve().parent))  # as for a script
    try:
        names = runpy.run_path(str(functions))
    except (Exception, SystemExit) as error:
        raise InputError(f"{functions} could not be run: {_described(error)}") from None
    finally:
        sys.path.remove(folder)
    return {name: value for name, value in names.items() if callable(value)}


def find_function(
    given: Any, known: Mapping[str, Callable], takes: list[str], arguments: Any, built_in: Iterable[str] = ()
) -> Function:
    """The function that a study names or holds, which is called with `takes` and then `arguments`."""
    if not callable(given) and not (isinstance(given, str) and given in known):
        advice = suggestion(str(given), [*known, *built_in]) or (
            " Name the Python file that defines it with --functions, or pass `functions=`."
        )
        raise InputError(f"there is no function {quoted(given)}.{advice}")
    function = given if callable(given) else known[given]
    name = getattr(given, "__name__", type(given).__name__) if callable(given) else given
    keywords = dict.fromkeys(map(str, arguments)) if isinstance(arguments, dict) else {}
    try:
        inspect.signature(function).bind(*takes, **keywords)
    except TypeError as error:
        call = ", ".join([*takes, *(f"{keyword}=..." for keyword in keywords)])
        raise InputError(f"the study calls `{name}({call})`, which fails: {error}.") from None
    return Function.of(name, function)


def _pickled(value: Any) -> bytes:
    """A copy of a random generator would give every replication the same draws."""
    import cloudpickle
    import numpy as np

    shared = ("numpy.random:normal.__self__", "random:random.__self__")  # which the study seeds
    names = {id(resolve_name(name)): name for name in shared}

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if id(part) in names:
                return resolve_name, (names[id(part)],)
            if isinstance(part, np.random.Generator | np.random.RandomState | Random):
                raise InputError("a function uses a random generator from outside. Draw from its `rng`.")
            if isinstance(part, type(cache(len))):  # which cloudpickle sends only by name
                return cache, (part.__wrapped__,)
            return super().reducer_override(part)

    Pickler(buffer := BytesIO()).dump(value)
    return buffer.getvalue()


def _described(error: BaseException) -> str:
    own = [frame for frame in extract_tb(error.__traceback__) if _is_own_file(frame.filename)]
    where = f" (line {own[-1].lineno}, in {own[-1].name})" if own else ""
    return f"{type(error).__name__}: {error}{where}"


def _is_own_file(name: str) -> bool:
    path = Path(name)
    is_shipped = path.is_relative_to(PACKAGE) or path.is_relative_to(sysconfig.get_path("stdlib"))
    return not (
        is_shipped or name.startswith("<frozen") or {"site-packages", "dist-packages"} & {*path.parts}
    )


def _contents(value: Any, seen: set[int], modules: set[ModuleType]) -> Any:
    """`value` as plain data, without comments, line numbers or addresses. Adds the user's `modules`."""
    inner = partial(_contents, seen=seen, modules=modules)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_varnames, inner(value.co_consts)]
    if isinstance(value, Mapping):
        return inner(list(value.items()))
    if isinstance(value, list | tuple):
        return [inner(entry) for entry in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if inspect.ismethod(value):
        return inner([value.__func__, value.__self__])
    if inspect.isfunction(value) and _is_own_file(value.__code__.co_filename):
        if id(value) in seen:
            return value.__name__
        seen.add(id(value))
        _is_own_module(value.__module__, modules)
        used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return inner([value.__code__, value.__defaults__, value.__kwdefaults__, used, cells])
    if inspect.ismodule(value):
        is_own = _is_own_module(value.__name__, modules) and hasattr(value, "__file__")
        return Path(str(value.__file__)).read_bytes() if is_own else value.__name__
    if inspect.isclass(value) and _is_own_module(value.__module__, modules) and id(value) not in seen:
        seen.add(id(value))
        members = vars(value).items()
        return inner([value.__bases__, [m for n, m in members if inspect.isfunction(m) or n[0] != "_"]])
    if isinstance(value, property):
        return inner(value.fget)
    if hasattr(value, "__wrapped__"):  # a decorator's work, such as a cache or Numba's
        return inner(value.__wrapped__)
    if inspect.isclass(value) or inspect.isroutine(value):
        return getattr(value, "__qualname__", "")
    if _is_own_module(type(value).__module__, modules):
        return inner([type(value), getattr(value, "__dict__", None)])
    if hasattr(value, "to_csv"):  # equal tables may pickle differently
        return value.to_csv(lineterminator="\n")
    return value if isinstance(value, str | bytes | int | float) else hashlib.sha256(_pickled(value)).digest()


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_own_module(name: str, modules: set[ModuleType]) -> bool:
    """Whether it is the user's, and not an installed library; if it can be imported, it joins `modules`."""
    if name == "__main__" or name not in sys.modules:
        return True
    if is_own := _is_own_file(getattr(sys.modules[name], "__file__", None) or "<frozen>"):
        modules.add(sys.modules[name])
    return is_own
