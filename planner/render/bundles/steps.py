"""Runs a bundle's templates for one custom resource, and joins what its components give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from planner.documents.document import Document, dotted_path
from planner.documents.limits import input_error
from planner.documents.validate import load_schema, validate
from planner.errors import InputError, Location, Problem
from planner.render.bundles.bundle import Bundle

if TYPE_CHECKING:
    from planner.render.bundles.templates import Documents


@dataclass(frozen=True, slots=True)
class Steps:
    """The templates of a bundle and of its chosen components, with the variables that all of them see."""

    bundle: Bundle
    resource: Document
    folders: tuple[str, ...]  # Those of the chosen components, in order.
    variables: Mapping[str, Any]

    def evaluate(self, templates: Sequence[str], **variables: object) -> "Documents":
        from planner.render.bundles.templates import TemplateRefusal, evaluate

        result = self.bundle.run(evaluate, self.bundle, templates, {**self.variables, **variables})
        if isinstance(result, TemplateRefusal):
            raise input_error(self.resource.locate(dotted_path(result.at)), result.message, result.fix)
        return result

    def templates_of(self, step: str) -> list[str]:
        """Returns each `<step>.yaml.j2`: the bundle's own, and then those of the components."""
        names = (f"{step}.yaml.j2", *(f"{folder}/{step}.yaml.j2" for folder in self.folders))
        return [name for name in names if name in self.bundle.files]

    def render(self, step: str, **variables: object) -> Any:
        """Returns the validated output of the step's templates as one value, or None if they give nothing."""
        templates = self.templates_of(step)
        documents = self.evaluate(templates, **variables) if templates else []
        for (_, earlier), (_, origin) in pairwise(documents):
            if earlier.file == origin.file:
                raise input_error(origin, f"{step}.yaml.j2 gives a second document", "remove the '---'")
        for value, origin in documents:
            check_output(value, step, origin)
        return reduce(_joined, (value for value, _ in documents), None)


def check_output(value: Any, step: str, origin: Location) -> None:
    """Raises if what a template gave does not have the shape that `bundle-output.json` asks of the step."""
    schema = load_schema("bundle-output.json")["$defs"][step]
    if problems := validate(Document(value, origin.file), schema):
        raise InputError(Problem(origin, f"in what this gives, {each.message}", each.remedy) for each in problems)


def _joined(earlier: Any, later: Any) -> Any:
    """Returns both values as one: lists add up, mappings are joined key by key, and otherwise the later wins."""
    if isinstance(earlier, list) and isinstance(later, list):
        return earlier + later
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _joined(earlier.get(key), value) for key, value in later.items()}
    return later
