"""Reads the Kubernetes objects that the user gives with -f: in files, folders, kustomizations and SOPS files."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from planner.documents.document import Document
from planner.documents.limits import MAX_INPUT_BYTES, InputBudget, input_error
from planner.documents.manifests import manifest_text, read_objects
from planner.documents.objects import validate_object, without_server_fields
from planner.errors import InputError, Location, PlannerError, Problem
from planner.kube.objects import Manifest, Ref, is_secret
from planner.kube.sops import CIPHER_TEXT, ENV_FILE_MARK, is_sealed
from planner.render.patches import revealing_patches
from planner.render.release import ChartOutput
from planner.render.request import RenderOptions, RenderRequest, read_request
from planner.render.sources.folders import no_manifests, read_folder
from planner.render.sources.kustomization import RENDERED_MARK
from planner.render.sources.repository import read_checked_file, read_file, repository_of

STDIN = "<stdin>"
_HELM_SOURCE = re.compile(r"^# Source: \S+/", re.MULTILINE)


class Purpose(Enum):
    """What input is read for, which decides what may be decrypted and looked up."""

    RENDER = auto()  # It is printed or written, so nothing is decrypted.
    REVIEW = auto()  # It may come from a pull request. What cannot be decrypted is not compared.
    COMPARE = auto()  # A review against other files, where cipher text can be compared with cipher text.
    APPLY = auto()  # It is trusted, and must be whole.


@dataclass(frozen=True, slots=True)
class Input:
    """The objects that the user gives, and what is known of the files that they came from."""

    documents: Sequence[Document] = ()
    empty_files: Sequence[str] = ()
    helm_files: frozenset[str] = frozenset()  # Those with text that `helm template` has printed.
    unlisted: Mapping[Ref, str] = field(default_factory=dict)  # In files that their kustomization does not list.
    undecrypted: Mapping[str, str] = field(default_factory=dict)  # Files that sops could not decrypt, each with why.
    confidential: frozenset[str] = frozenset()  # Files whose Secrets have values that their readers do not see.
    folders: Sequence[Path] = ()  # Those that kustomize has read.
    chart: ChartOutput | None = None
    purpose: Purpose = Purpose.APPLY

    def request(self, options: RenderOptions) -> RenderRequest:
        request = read_request(self.documents, options, empty_files=self.empty_files)
        hidden = (each.content for each in request.documents if each.file in self.confidential)
        secrets = [manifest for manifest in hidden if is_secret(Ref.of(manifest))]
        problems = list(revealing_patches(request.overrides.patches, secrets))
        problems += _still_encrypted(request.documents) if self.purpose is Purpose.APPLY else ()
        if problems:
            raise InputError(problems)
        left_out = (
            f"{file} is left out, since no kustomization lists it" for file in dict.fromkeys(self.unlisted.values())
        )
        return replace(
            request,
            helm_files=self.helm_files,
            unlisted=self.unlisted,
            undecrypted=self.undecrypted,
            chart=self.chart,
            warnings=(*request.warnings, *left_out),
        )


def read_input(paths: Sequence[str], purpose: Purpose = Purpose.RENDER, *, within: Path | None = None) -> Input:
    """Reads a release's input.

    A command that fails leaves an empty pipe or file behind, so the first is refused and the second is recorded.
    Nothing may lead out of `within`, which by default is the Git work tree that holds the path.
    """
    if not paths:
        remedy = "name a file or a folder with -f, a chart with --chart, or pipe into -f -"
        raise PlannerError("no input is given", remedy=remedy)
    given = _Reader(purpose, within).read(paths)
    if given.documents and STDIN in given.empty_files:
        raise PlannerError("standard input holds no objects", remedy="check the command that is piped into -f -")
    return given


def read_paths(paths: Sequence[str]) -> list[Document]:
    """Returns the objects in files, folders and `-` (standard input). Raises one InputError for all of them."""
    return list(_Reader(Purpose.RENDER, None).read(paths).documents)


def read_bytes(data: bytes, file: str) -> list[Document]:
    """Returns the objects in one text. `file` names it in errors."""
    return read_texts([(data, file)])


def read_texts(files: Sequence[tuple[bytes, str]], repeats: list[Problem] | None = None) -> list[Document]:
    """Returns the objects in texts that share the limits of one input. Each is paired with its name.

    With `repeats`, a key that a mapping has twice is no error: the last one wins, and a lost value is noted there.
    """
    budget = InputBudget()
    return _objects([(manifest_text(data, file, budget), file) for data, file in files], budget, [], repeats)


def from_object(manifest: Manifest, file: str) -> Document:
    """Returns a document for an object that has no text, as from a cluster, checked and cleaned as a file's is."""
    document = Document(manifest, file)
    if problems := validate_object(document):
        raise InputError(problems)
    return without_server_fields(document)


def read_stream(file: str) -> bytes:
    """Returns the bytes of a file, or for `-` those of standard input."""
    if file != "-":
        return read_file(Path(file))
    if sys.stdin is None or sys.stdin.isatty():
        raise input_error(Location(STDIN), "nothing is piped in", "pipe manifests into planner, or name a file")
    return sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)


class _Reader:
    """Reads one input, and collects the problems of all its files."""

    def __init__(self, purpose: Purpose, within: Path | None) -> None:
        self._purpose, self._within = purpose, within
        self._budget = InputBudget()
        self._problems: list[Problem] = []
        self._built: dict[str, bytes] = {}
        self._folders: list[Path] = []
        self._unlisted: list[Path] = []
        self._decrypted: set[str] = set()
        self._undecrypted: dict[str, str] = {}

    def read(self, paths: Sequence[str]) -> Input:
        files: list[str] = []
        for path in paths:
            with self._collecting(path):
                files += self._files(path)
        # The size of every file is checked before any is parsed, so that too much input is refused at once.
        texts = []
        for file in files:
            name = STDIN if file == "-" else file
            with self._collecting(name):
                data = self._contents(file, is_named=file in paths)
                texts.append((self._opened(manifest_text(data, name, self._budget), name), name))
            if self._budget.exceeded:
                raise InputError(self._problems)
        documents = _objects(texts, self._budget, self._problems)
        sources = {document.file for document in documents}
        return Input(
            documents,
            empty_files=[file for _, file in texts if file not in sources],
            helm_files=frozenset(file for text, file in texts if _HELM_SOURCE.search(text)),
            unlisted=dict(self._unlisted_objects()),
            undecrypted=self._undecrypted,
            confidential=frozenset(self._decrypted),
            folders=self._folders,
            purpose=self._purpose,
        )

    def _files(self, given: str) -> list[str]:
        path = Path(given)
        if given in ("", "-") or not path.is_dir():
            return [given]
        root = self._within or repository_of(path)
        folder = read_folder(path, root)
        if folder.to_build:
            from planner.render.sources.kustomize import build  # Imported late: plain files need no program.

            name = f"{path} (built)"
            self._built[name], read = build(folder.to_build, root)
            self._folders += read
            return [name]
        if not folder.files:
            raise no_manifests(path)
        self._unlisted += folder.unlisted
        return list(map(str, folder.files))

    def _opened(self, text: str, file: str) -> str:
        """Returns the text, decrypted if that is called for and can be done."""
        may_hold_files = file in self._built and "\nkind: Secret\n" in text
        if not (may_hold_files or CIPHER_TEXT in text or ENV_FILE_MARK in text):
            return text
        from planner.render.sources import sops  # Imported late: plain files need no program.

        plain, is_built = text, file == STDIN or file in self._built or text.startswith(RENDERED_MARK)
        try:
            if self._purpose is not Purpose.RENDER:
                plain = sops.with_secrets_decrypted(text, file, is_built=is_built, opens_files=may_hold_files)
        except sops.NoKeyError as error:
            if self._purpose is Purpose.APPLY:
                raise input_error(
                    Location(file), f"this is encrypted, and {error.problem}", error.remedy or ""
                ) from None
            self._undecrypted[file] = error.problem
        if plain == text:
            sops.check_names_readable(text, file)
        else:
            self._decrypted.add(file)
        return plain

    def _contents(self, file: str, *, is_named: bool) -> bytes:
        if file in self._built:
            return self._built[file]
        return read_stream(file) if is_named else read_checked_file(Path(file))

    def _unlisted_objects(self) -> Iterator[tuple[Ref, str]]:
        for file in map(str, self._unlisted):
            with suppress(InputError):  # It is no part of the input, so it may hold anything.
                yield from ((Ref.of(each.content), file) for each in read_bytes(read_stream(file), file))

    @contextmanager
    def _collecting(self, path: str) -> Iterator[None]:
        """Notes an error from the block, so that the other files are still read."""
        try:
            yield
        except InputError as error:
            self._problems += error.problems
        except OSError as error:
            remedy = "check its permissions" if isinstance(error, PermissionError) else "check the path"
            where = Location(str(error.filename or path))
            self._problems.append(Problem(where, f"cannot read it: {error.strerror}", remedy))


def _still_encrypted(documents: Sequence[Document]) -> Iterator[Problem]:
    for document in (each for each in documents if is_sealed(each.content)):
        message = f"{Ref.of(document.content)} is encrypted, and planner decrypts only Secrets that -f gives"
        yield Problem(document.location, message, "move the values to such a Secret, whose values no diff shows")


def _objects(
    texts: Sequence[tuple[str, str]], budget: InputBudget, problems: list[Problem], repeats: list[Problem] | None = None
) -> list[Document]:
    objects, found = read_objects(texts, budget, repeats)
    if problems or found:
        raise InputError([*problems, *found])
    return objects
