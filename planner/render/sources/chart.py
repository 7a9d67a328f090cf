"""A chart as a source of objects."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from planner.documents.document import Document
from planner.documents.limits import input_error
from planner.documents.write import to_yaml
from planner.errors import InputError, Location, Problem
from planner.findings import Notice
from planner.kube.objects import Manifest, Ref, entries
from planner.kube.scope import definitions
from planner.reasons import Reason
from planner.redact import Redactor
from planner.render.generated.fields import GeneratedField, find_generated
from planner.render.release import ChartOutput, as_secret
from planner.render.sources import helm
from planner.render.sources.chart_files import ChartFiles, template_code
from planner.render.sources.chart_values import Values
from planner.render.sources.files import Input, read_texts
from planner.render.sources.helm import Situation
from planner.render.sources.programs import ProgramError

_SOURCE = re.compile(r"^---\n# Source: [^/\n]+/(.+)\n", re.MULTILINE)
_UNKNOWN_KIND = "ensure CRDs are installed first"
_SCHEMA_FAILS = "values don't meet the specifications of the schema"
_MOST_REPEATS = 5  # Of repeated keys, to warn of. A shared template repeats one in every object.


@dataclass(frozen=True)
class Chart:
    files: ChartFiles
    values: Values
    # Whether a field that comes from an encrypted value has a live value to keep. Two renders of Git's files compare
    # the cipher texts instead.
    varies_stand_ins: bool = field(default=True, kw_only=True)

    def uses(self, pattern: str) -> bool:
        """Whether the chart's templates, or those in its values, have this regular expression as a word."""
        return bool(re.search(rf"\b(?:{pattern})\b".encode(), self._code))

    @cached_property
    def _code(self) -> bytes:
        return self.files.code + template_code(to_yaml(self.values.merged).encode())

    def added_to(self, given: Input, situation: Situation, *, finds_generated: bool = True) -> Input:
        """Returns the input with the chart's objects before its own, so that its overrides are the later layer."""
        situation = situation if self.uses("lookup") else replace(situation, lookup_flags=None)
        situation = replace(situation, checks_schema=not self.files.names_remote_schema)
        notices = list(self._doubts())
        with self.files.on_disk() as folder:
            documents, situation = self._first_render(folder, situation, notices)
            generated: Sequence[GeneratedField] = ()
            if finds_generated:
                documents, generated = self._with_generated(folder, situation, documents)
        name, version = (str(self.files.description.written((key,))) for key in ("name", "version"))
        output = ChartOutput(
            name=name,
            version=version,
            generated=tuple(generated),
            notices=tuple(notices),
            cipher_texts=self.values.cipher_texts,
            secret_texts=self.values.decrypted,
        )
        return replace(
            given,
            documents=[*documents, *given.documents],
            empty_files=[*given.empty_files, *([] if documents else [self.files.label])],
            confidential=given.confidential | {document.file for document in documents},
            chart=output,
        )

    def _doubts(self) -> Iterator[Notice]:
        yield from (Notice(Reason.INPUT, message) for message in self.files.stale)
        if self.files.names_remote_schema:
            message = f"the values are not checked: a values.schema.json of {self.files.label} refers to other files"
            yield Notice(Reason.INPUT, message)
        for file, why in self.values.sealed.items() if self.varies_stand_ins else ():
            message = f"what the chart makes of the encrypted values in {file} is not compared: {why}"
            yield Notice(Reason.NOT_CHECKED, message)

    def _first_render(
        self, folder: Path, situation: Situation, notices: list[Notice]
    ) -> tuple[list[Document], Situation]:
        """Returns the chart's objects, and the situation in which it could be rendered."""
        repeats: list[Problem] = []
        try:
            documents = self._render(folder, situation, repeats)
        except InputError as error:
            if self.values.sealed and situation.checks_schema and _SCHEMA_FAILS in str(error):
                message = f"stand-ins for the encrypted values may be the cause of this: {error.problems[0].message}"
                notices.append(Notice(Reason.NOT_CHECKED, message))
                return self._first_render(folder, replace(situation, checks_schema=False), notices)
            if situation.lookup_flags is not None and _UNKNOWN_KIND in str(error):
                message = (
                    "the chart's `lookup` finds nothing in this run: helm allows it only once all CRDs are installed"
                )
                notices.append(Notice(Reason.NOT_CHECKED, message))
                return self._first_render(folder, replace(situation, lookup_flags=None), notices)
            if not (situation.is_upgrade and situation.lookup_flags is None and self.uses("lookup")):
                raise
            # Many charts refuse an upgrade in which `lookup` does not find their password.
            documents, situation = self._first_render(folder, replace(situation, is_upgrade=False), notices)
            notices.append(
                Notice(Reason.INPUT, "without `lookup` the chart refuses an upgrade, so this shows an install")
            )
            return documents, situation
        for repeat in repeats[:_MOST_REPEATS]:
            notices.append(Notice(Reason.INPUT, f"{repeat.location}: {repeat.message}; as in Helm, the last one wins"))
        facts = situation.capabilities
        coming = set(_kinds_defined(each.content for each in documents)) - facts.api_versions - facts.kinds
        if not (coming and self.uses("APIVersions")):
            return documents, situation
        # The next render will find the chart's own CRDs in the cluster, and must give the same objects.
        situation = replace(situation, capabilities=replace(facts, kinds=facts.kinds | coming))
        return self._render(folder, situation, []), situation

    def _with_generated(
        self, folder: Path, situation: Situation, first: list[Document]
    ) -> tuple[list[Document], list[GeneratedField]]:
        if self.uses("now"):
            time.sleep(1 - time.time() % 1)  # Most charts print the time in whole seconds.
        # Other stand-ins may fail a check that the first ones passed.
        again = replace(situation, checks_schema=False) if self.values.sealed else situation
        second = self._render(folder, again, [], salt=int(self.varies_stand_ins))
        documents, fields = find_generated(first, second, situation.release, situation.namespace)
        if situation.lookup_flags is None:
            return documents, fields
        # A run without `lookup` must agree with this one: on what a saved plan pins, and on the checksums to keep.
        try:
            blind, without = self._first_render(folder, replace(situation, lookup_flags=None), [])
            _, others = self._with_generated(folder, without, blind)
        except InputError:
            return documents, fields
        known = {(each.ref, each.path) for each in fields}
        return documents, fields + [
            replace(each, is_looked_up=True) for each in others if (each.ref, each.path) not in known
        ]

    def _render(self, folder: Path, situation: Situation, repeats: list[Problem], salt: int = 0) -> list[Document]:
        """Runs helm once, and returns the chart's objects.

        A key that a mapping has twice is only noted in `repeats`: Helm takes it, and a chart's user cannot remove it.
        """
        values, label = self.values.with_stand_ins(salt), self.files.label
        redactor = Redactor([as_secret(self.values.decrypted), {"kind": "Values", "values": values}])
        try:
            text = helm.template(folder, to_yaml(values).encode(), situation, redactor)
        except ProgramError as error:
            problem = error.problem.replace(str(folder), label).removesuffix(
                " Use --debug flag to render out invalid YAML"
            )
            remedy = "correct the chart or its values" + (
                ", of which the encrypted ones had stand-ins" * bool(self.values.sealed)
            )
            raise input_error(Location(label), problem, error.remedy or remedy) from None
        head, *pieces = _SOURCE.split(text)
        by_template = defaultdict(list, {"": [head]} if head.strip() else {})
        for source, body in zip(pieces[::2], pieces[1::2], strict=True):
            by_template[f"/{source}"].append(body)
        with redactor.errors():
            documents = read_texts(
                [
                    ("---\n".join(bodies).encode(), f"{label}{source} (rendered)")
                    for source, bodies in by_template.items()
                ],
                repeats,
            )
        # Two subcharts may bring the same CRD.
        firsts = {Ref.of(each.content): each for each in reversed(documents)}
        return [
            each
            for each in documents
            if (first := firsts[Ref.of(each.content)]) is each or first.content != each.content
        ]


def _kinds_defined(objects: Iterator[Manifest]) -> Iterator[str]:
    for (group, kind), crd in definitions(objects).items():
        for version in (each.get("name") for each in entries(crd, "spec", "versions") if each.get("served")):
            if re.fullmatch(r"[\w./-]+", name := f"{group}/{version}/{kind}"):
                yield from (name, f"{group}/{version}")
