"""Renders each example at every version, as a first install and as each allowed upgrade."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path

from planner.engine.bundle_check.examples import OPENSHIFT, Example, Rendering, examples_of, rendering
from planner.engine.bundle_check.objects import ObjectChecker
from planner.engine.bundle_check.own_tests import failures, tests_of
from planner.engine.bundle_check.rows import slips_in_rows
from planner.errors import InputError, Problem
from planner.kube.objects import Ref
from planner.render.bundles.bundle import Bundle, load_bundle
from planner.render.bundles.templates import check_syntax
from planner.render.bundles.versions import Version, rank, upgrade_path, why_refused


@dataclass(slots=True)
class BundleCheck:
    """The result of checking a bundle that has no errors."""

    bundle: str
    objects: dict[str, int] = field(default_factory=dict)  # By version: the most objects that an example gave.
    untried: dict[str, str] = field(default_factory=dict)  # By version or component: why no example reached it.
    upgrades: int = 0
    tests: int = 0


def check_bundle(folder: Path) -> BundleCheck:
    bundle = load_bundle(folder)
    bundle.run(check_syntax, bundle)
    checker, examples, tests = _Checker(bundle), list(examples_of(bundle)), tests_of(bundle)
    problems = [*slips_in_rows(bundle), *(problem for each in examples for problem in checker.problems(each))]
    if problems := problems or [each for test in tests for each in failures(bundle, examples, test, checker.ids)]:
        raise InputError(dict.fromkeys(problems))
    result = checker.result
    result.objects = dict(sorted(result.objects.items(), key=lambda item: rank(item[0])))
    result.untried = {name: why for name, why in result.untried.items() if name not in result.objects}
    result.untried |= {each.name: "none has it" for each in bundle.components() if each.folder not in checker.folders}
    result.tests = len(tests)
    return result


class _Checker:
    def __init__(self, bundle: Bundle) -> None:
        self.result = BundleCheck(bundle.name)
        self.folders: set[str] = set()  # Of the components that some example has.
        self.ids: set[str] = set()  # Of the objects that some example gives.
        self._faults: set[Problem] = set()
        self._bundle, self._objects = bundle, ObjectChecker()

    def problems(self, example: Example) -> Iterator[Problem]:
        try:
            own = example.request(self._bundle).bundle_input
        except InputError as error:
            yield from error.problems
            return
        assert own
        self.folders.update(own.steps.folders)
        given = {example.resource.file, *(each.file for each in example.others), "--version"}
        installs: list[tuple[Version, Rendering]] = []
        for version in own.versions:
            try:
                at = example.request(self._bundle, version.name)
                for install in (rendering(at, api_versions=OPENSHIFT), rendering(at)):
                    yield from self._objects.invalid(install)
                install.try_the_rest()
            except InputError as error:
                # An example may be invalid for another version. An error in a template counts at any version.
                if version.name != own.version.name and all(each.location.file in given for each in error.problems):
                    self.result.untried.setdefault(version.name, error.problems[0].message)
                else:
                    yield from self._naming(version, error)
            else:
                self.ids.update(Ref.of(each).id for each in install.release.objects)
                installs.append((version, install))
                count = max(len(install.release.objects), self.result.objects.get(version.name, 0))
                self.result.objects[version.name] = count
        for (old, before), (new, after) in combinations(installs, 2):
            path = upgrade_path(own.versions, new, [old.name], old.name)
            if old.track == new.track and not why_refused(path, new, may_skip=self._bundle.may_skip):
                yield from self._upgrade(before, after)

    def _naming(self, version: Version, error: InputError) -> Iterator[Problem]:
        """Reports each fault once, with the first version that has it: the cause may be in that version's row."""
        for problem in error.problems:
            if problem not in self._faults:
                self._faults.add(problem)
                yield replace(problem, message=f"{problem.message} (at {version.name})")

    def _upgrade(self, before: Rendering, after: Rendering) -> Iterator[Problem]:
        self.result.upgrades += 1
        try:
            upgraded = rendering(after.request, before.release)
        except InputError as error:
            yield from error.problems
        else:
            yield from self._objects.invalid(upgraded)
            yield from self._objects.replaced(before.release, upgraded)
