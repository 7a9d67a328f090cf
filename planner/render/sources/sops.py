"""Decrypts with the user's sops, through pipes, so that no decrypted value reaches a disk."""

import base64
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from planner.documents.limits import input_error
from planner.documents.objects import unpack_lists
from planner.documents.parse import parse
from planner.documents.write import to_yaml_stream
from planner.errors import InputError, Location
from planner.kube.objects import Manifest
from planner.kube.sops import CIPHER_TEXT, encrypted_files, generated_sops_values, is_cipher_text
from planner.render.schema import leaves
from planner.render.sources.programs import ProgramError, SourceUnavailableError, find_program, run_program

_AZURE_VAULT = re.compile(
    r"https://[a-z0-9-]+\.(vault|managedhsm)\.(azure\.(net|cn)|usgovcloudapi\.net)/?", re.IGNORECASE
)
_NO_KEY = "Failed to get the data key"
_ONLY_VALUES = "encrypt only a Secret's values: sops --encrypt --encrypted-regex '^(data|stringData)$'"


class NoKeyError(SourceUnavailableError):
    """Nothing can be decrypted here, for want of sops or of a key. The file itself may be sound."""


def decrypt(text: str, file: str, *, form: str | None = None, checks_mac: bool = True) -> str:
    """Returns the decrypted text of a file: YAML, JSON, or sops' format `form`. Raises InputError for a bad file."""
    form = form or ("json" if text.lstrip().startswith("{") else "yaml")
    try:
        program = find_program("sops", needed_by="decrypting it")
    except SourceUnavailableError as error:
        raise NoKeyError(error.problem, remedy=error.remedy) from None
    _check_servers(text, file, form)
    command = [program, "--config", os.devnull, "--decrypt", "--input-type", form, "--output-type", form]
    try:
        output = run_program([*command, *([] if checks_mac else ["--ignore-mac"]), "/dev/stdin"], given=text.encode())
    except ProgramError as error:
        if _NO_KEY in error.problem or error.remedy:
            problem = error.problem if error.remedy else "sops finds no key for it"
            raise NoKeyError(
                problem, remedy="give sops a key, as with SOPS_AGE_KEY_FILE; `sops --decrypt` says which"
            ) from None
        if "MAC mismatch" in error.problem:  # sops would print a hash of the decrypted values.
            remedy = "undo the edit, and make it with `sops edit`"
            raise input_error(Location(file), "this file has been edited since sops encrypted it", remedy) from None
        raise input_error(Location(file), error.problem, "check it with `sops --decrypt`") from None
    return output.decode(errors="surrogateescape")


def with_secrets_decrypted(text: str, file: str, *, is_built: bool, opens_files: bool) -> str:
    """Returns manifests with their Secrets decrypted. Other kinds are not, since a diff would show their values.

    `is_built` says that the text is a program's output. sops' MAC also covers names and labels, which a build may
    change, so as in Flux it is not checked there. Each value is authenticated by itself all the same.
    With `opens_files`, a value that is itself an encrypted file, as from a secretGenerator, is decrypted too.
    """
    objects = _objects(text, file)
    whole = all(isinstance(each.get("sops"), dict) and each["sops"] == objects[0]["sops"] for each in objects)
    if objects and whole and not is_built and all(_may_be_secret(each) for each in objects):
        plain = decrypt(text, file)
        if not all(map(_is_secret, _objects(plain, file))):
            raise input_error(
                Location(file), "planner decrypts only Secrets, and this holds another kind", _ONLY_VALUES
            )
        return plain
    decrypted = [_decrypted(each, file) if _is_secret(each) else each for each in objects]
    if opens_files:
        decrypted = [_with_files_decrypted(each, file) for each in decrypted]
    return text if decrypted == objects else to_yaml_stream(decrypted)


def check_names_readable(text: str, file: str) -> None:
    """Raises if even the kind of an object is encrypted, as it is when sops is given no --encrypted-regex."""
    if any(is_cipher_text(each.get("kind")) for each in _objects(text, file)):
        message = "this file is encrypted whole, so without decrypting it planner cannot tell what it holds"
        raise input_error(Location(file), message, _ONLY_VALUES)


def _objects(text: str, file: str) -> list[Manifest]:
    """Returns nothing for a text with a fault, which reading it as manifests will report."""
    with suppress(InputError):
        objects = [item.content for document in parse(text, file) for item in unpack_lists(document)]
        return objects if all(isinstance(each, dict) for each in objects) else []
    return []


def _is_secret(manifest: Manifest) -> bool:
    return (manifest.get("apiVersion"), manifest.get("kind")) == ("v1", "Secret")


def _may_be_secret(manifest: Manifest) -> bool:
    return _is_secret(manifest) or is_cipher_text(manifest.get("kind"))


def _decrypted(secret: Manifest, file: str) -> Manifest:
    if isinstance(secret.get("sops"), dict):
        # Only the values are sent. A build may have added labels and annotations, which sops would try to decrypt.
        sealed = {key: value for key, value in secret.items() if key == "sops" or CIPHER_TEXT in json.dumps(value)}
        plain = json.loads(decrypt(json.dumps(sealed), file, form="json", checks_mac=False))
        return {key: plain.get(key, value) for key, value in secret.items() if key != "sops"}
    if not (values := generated_sops_values(secret)):
        return secret
    # kustomize's secretGenerator has made this from an encrypted env file.
    lines = "".join(f"{key}={value}\n" for key, value in values.items())
    pairs = (line.partition("=") for line in decrypt(lines, file, form="dotenv", checks_mac=False).splitlines())
    encoded = {key: base64.b64encode(text.encode(errors="surrogateescape")).decode() for key, _, text in pairs}
    return {**secret, "data": {key: value for key, value in secret["data"].items() if key not in values} | encoded}


def _with_files_decrypted(secret: Manifest, file: str) -> Manifest:
    for key, (text, form) in encrypted_files(secret).items():
        plain = decrypt(text, file, form=form).encode(errors="surrogateescape")
        secret = {**secret, "data": secret["data"] | {key: base64.b64encode(plain).decode()}}
    return secret


def _check_servers(text: str, file: str, form: str) -> None:
    """Refuses a file that names a key server of its own choice, to which sops would send this machine's token."""
    if form in ("dotenv", "ini"):
        lines = (re.split("[=:]", line, maxsplit=1) for line in text.splitlines())
        content: Any = [{"sops": {line[0].strip(' \t"`'): line[-1].strip()}} for line in lines]
    else:
        content = [each.content for each in parse(text, file)]
    own_vault = os.environ.get("VAULT_ADDR", "").rstrip("/")
    for key, address in _metadata(content):
        is_foreign_vault = key.endswith("vault_address") and address.rstrip("/") != own_vault
        if is_foreign_vault or (key.endswith("vault_url") and not _AZURE_VAULT.fullmatch(address)):
            remedy = "set VAULT_ADDR to that server, if it is your Vault"
            raise NoKeyError("it names a key server that is neither VAULT_ADDR nor Azure's", remedy=remedy)


def _metadata(content: Any) -> Iterator[tuple[str, str]]:
    """Yields each text in sops' own metadata, after the keys that lead to it."""
    for path, value in leaves(content):
        if (key := ".".join(step.casefold() for step in path if isinstance(step, str))).startswith("sops"):
            yield key, str(value)
