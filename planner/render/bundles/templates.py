"""Runs a bundle's templates: data in, data out."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

from jinja2 import BaseLoader, Environment, StrictUndefined, TemplateNotFound, TemplateSyntaxError
from jinja2.exceptions import SecurityError, TemplateError, UndefinedError
from jinja2.runtime import Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment, safe_range
from jinja2.utils import Namespace, pass_context

from planner.documents.limits import input_error
from planner.documents.package_data import package_folder
from planner.errors import InputError, Location, PlannerError, Problem
from planner.render.bundles.bundle import Bundle
from planner.render.bundles.bytecode_cache import bytecode_cache
from planner.render.bundles.compiler import AS_DATA, rewritten_tree
from planner.render.bundles.filters import FILTERS, TESTS
from planner.render.bundles.placeholders import Placeholders
from planner.render.bundles.unreadable_fact import UnreadableFact


@dataclass(frozen=True, slots=True)
class TemplateRefusal:
    """The arguments of a template's call to `refuse()`, which rejects the custom resource."""

    message: str
    fix: str
    at: str


class _RefusedError(Exception):
    pass


Documents = list[tuple[Any, Location]]  # Each value, with the place in a template where it starts.


def evaluate(bundle: Bundle, templates: Sequence[str], variables: Mapping[str, Any]) -> Documents | TemplateRefusal:
    """Returns the templates' documents in order, or the first refusal. Call it through `Bundle.run`."""
    environment = _Environment(bundle, variables)
    documents: Documents = []
    for name in templates:
        try:
            documents += environment.placeholders.documents(environment.get_template(name).render(), bundle.path(name))
        except _RefusedError as refused:
            return TemplateRefusal(*map(str, refused.args))
        except PlannerError:
            raise
        except Exception as error:
            raise _as_input_error(
                error, environment, bundle.path(name), hide_text=bool(variables.get("secrets"))
            ) from None
    return documents


def check_syntax(bundle: Bundle) -> None:
    """Compiles every template, those that no example reaches included."""
    environment = _Environment(bundle, {})
    problems: list[Problem] = []
    for name in (name for name in bundle.files if name.endswith(".j2")):
        try:
            environment.get_template(name)
        except Exception as error:
            problems += _as_input_error(error, environment, bundle.path(name), hide_text=False).problems
    if problems:
        raise InputError(problems)


@cache
def _shared_macros() -> dict[str, str]:
    paths = package_folder("templates").glob("macros/*.j2")
    return {f"macros/{path.name}": path.read_text("utf-8") for path in paths}


class _Loader(BaseLoader):
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.loaded: set[str] = set()

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, None]:
        own = template in self.bundle.files
        source = (self.bundle.files if own else _shared_macros()).get(template)
        if source is None:
            raise TemplateNotFound(template, f"{template} is neither in the bundle nor one of planner's macros")
        path = self.bundle.path(template)
        if own:  # An error in one of planner's macros is reported at the bundle's line that calls it.
            self.loaded.add(path)
        return source, path, None


class _Missing(StrictUndefined):
    """An undefined value that lets `a.b.c | default(...)` pass over a missing `b`. Any other use is an error."""

    __slots__ = ()

    def __getattr__(self, name: str) -> "_Missing":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __getitem__(self, key: object) -> "_Missing":  # type: ignore[override]
        return self


def _refuse(message: str, fix: str, at: str = "") -> NoReturn:
    raise _RefusedError(message, fix, at)


def _text_of(bundle: Bundle, name: str) -> str:
    if name not in bundle.files:
        raise ValueError(f"the bundle has no file {name}")
    return bundle.files[name]


class _Environment(ImmutableSandboxedEnvironment):
    """Jinja's sandbox for one rendering step, in which `{{ }}`, macros and `set` blocks give values, not text."""

    def __init__(self, bundle: Bundle, variables: Mapping[str, Any]) -> None:
        self.placeholders = Placeholders()
        self.sources = _Loader(bundle)
        super().__init__(
            loader=self.sources,
            bytecode_cache=bytecode_cache(built_in=bundle.built_in),
            undefined=_Missing,
            # Jinja writes a constant expression straight into the text, unless `finalize` needs the context.
            finalize=pass_context(lambda _, value: self.placeholders.add(value)),
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            optimized=False,
            auto_reload=False,
        )
        self.globals = {"box": Namespace, "dict": dict, "range": safe_range, "refuse": _refuse}
        self.globals |= {"file": lambda name: _text_of(bundle, name), **variables}
        del self.filters["random"]
        as_data: Callable[..., Any] = pass_context(lambda context, text: self._as_data(text, context))
        self.filters |= {**FILTERS, AS_DATA: as_data}
        self.tests |= TESTS

    def compile(self, source: Any, name: Any = None, filename: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().compile(rewritten_tree(self, filename, source), filename, filename, *args, **kwargs)

    def _as_data(self, text: str, context: Context) -> Any:
        values = [value for value, _ in self.placeholders.documents(text, str(context.name))]
        return values if len(values) > 1 else values[0] if values else None

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = super().call(context, function, *args, **kwargs)
        return self._as_data(result, context) if isinstance(function, Macro) else result

    def getattr(self, obj: Any, attribute: str) -> Any:
        # Keys come before methods, or `selector.values` and `list.items` could not be read.
        return self.getitem(obj, attribute) if isinstance(obj, dict) else super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        value: Any = super().getitem(obj, argument)
        if isinstance(value, UnreadableFact):
            raise PlannerError(value.problem, remedy=value.remedy)
        return value


def _as_input_error(error: Exception, environment: _Environment, template: str, *, hide_text: bool) -> InputError:
    """Returns a template's failure with its file and line. Set `hide_text` if the exception may quote a Secret."""
    from planner.render.bundles.worker import LIMITS, OutOfTimeError

    if isinstance(error, TemplateSyntaxError):
        return input_error(
            Location(error.filename or template, error.lineno), str(error.message), "correct the template"
        )
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    location = next(
        (Location(*at) for at in reversed(frames) if at[0] in environment.sources.loaded), Location(template)
    )
    if isinstance(error, OutOfTimeError | MemoryError | RecursionError):
        return input_error(location, "this needs too much time or memory", f"do less: {LIMITS}")
    if isinstance(error, SecurityError):
        return input_error(
            location, str(error), "use filters and macros: a template cannot change values or reach Python"
        )
    message = f"the template failed ({type(error).__name__})" if hide_text else str(error)[:500] or type(error).__name__
    if isinstance(error, UndefinedError):
        return input_error(location, message, "check the spelling, or add '| default(...)'")
    prefix = "" if hide_text or isinstance(error, TemplateError | ValueError) else f"{type(error).__name__}: "
    return input_error(location, prefix + message, "correct the template")
