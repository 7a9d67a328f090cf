"""Runs the tests that a bundle's author has written in its folder `tests`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from planner.diff.fields import changed_fields
from planner.documents.document import Document
from planner.documents.parse import parse
from planner.documents.validate import load_schema, nearest, validate
from planner.engine.bundle_check.examples import Example, name_of_example, rendering
from planner.errors import InputError, Problem
from planner.kube.objects import Ref, dig
from planner.render.bundles.bundle import Bundle
from planner.render.merge import MergeError, merge
from planner.render.release import RenderedRelease

_REMEDY = "correct the template, or the test"


def tests_of(bundle: Bundle) -> list[Document]:
    files = (name for name in bundle.files if name.startswith("tests/") and name.endswith((".yaml", ".yml")))
    documents = (document for name in files for document in parse(bundle.files[name], bundle.path(name)))
    return [document for document in documents if _is_meant_as_a_test(document)]


def _is_meant_as_a_test(document: Document) -> bool:
    """The folder may have other YAML too. A test with a misspelt or missing kind must still be seen, and refused."""
    content = document.content
    return dig(content, "kind") == "BundleTest" or dig(content, "example") is not None


def failures(bundle: Bundle, examples: Sequence[Example], test: Document, known: Collection[str]) -> list[Problem]:
    """`known` are the objects that some example gives."""
    if problems := validate(test, load_schema("bundle-test.json")):
        return problems
    content, by_name = test.content, {name_of_example(bundle, each): each for each in examples}
    if (example := by_name.get(content["example"])) is None:
        return [Problem(test.locate(("example",)), "there is no such example", f"name one of {', '.join(by_name)}")]
    try:
        resource = merge(example.resource.content, {"spec": content["spec"]} if "spec" in content else {})
        example = replace(example, resource=replace(example.resource, content=resource))
        request = example.request(bundle, content.get("version"))
        versions = [each.name for each in request.bundle_input.versions] if request.bundle_input else []
        if "from" in content and content["from"] not in versions:
            return [Problem(test.locate(("from",)), "there is no such version", f"name one of {', '.join(versions)}")]
        installed = rendering(request.at_hop(content["from"])).release if "from" in content else None
        return list(_unmet(test, rendering(request, installed).release, known))
    except MergeError as error:
        return [Problem(test.location, str(error), "correct the test")]
    except InputError as error:
        return [Problem(test.location, f"this test cannot be rendered: {each}", _REMEDY) for each in error.problems]


def _unmet(test: Document, release: RenderedRelease, known: Collection[str]) -> Iterator[Problem]:
    objects = {Ref.of(each).id: each for each in release.objects}
    for name, part in test.content.get("objects", {}).items():
        where, found = test.locate(("objects", name)), objects.get(name)
        if part is None and found:
            yield Problem(where, f"{name} is rendered", _REMEDY)
        elif part is None and name not in known and (meant := nearest(name, known)):
            yield Problem(where, f"no example gives {name}, so this cannot fail", f"did you mean {meant}?")
        elif part is not None and not found:
            meant = nearest(name, objects)
            yield Problem(where, f"{name} is not rendered", f"did you mean {meant}?" if meant else _REMEDY)
        elif found:
            for field in changed_fields(found, merge(found, part), frozenset()):
                yield Problem(where, f"in {name}, {field.path} is {field.before!r}, and not {field.after!r}", _REMEDY)
    given = {
        "blockers": [each.id or each.reason.value for each in release.blockers],
        "prerequisites": [each.address.ref.id for each in release.prerequisites],
    }
    for key, names in given.items():
        if key in test.content and sorted(names) != sorted(test.content[key]):
            yield Problem(test.locate((key,)), f"the {key} are: {', '.join(names) or 'none'}", _REMEDY)
