"""Every image that an object makes a cluster pull: its pods' own, and those that it names for pods yet to be made."""

import re
from collections.abc import Callable
from typing import Any

from planner.kube.objects import Manifest, Ref, dig, entries
from planner.kube.pods import containers, pod_template
from planner.kube.scope import is_built_in

# Outside an `image` field, only a name with a tag or a digest can be told from a path, a host or a word.
_REFERENCE = (
    r"[a-z0-9][\w.-]*(?::[0-9]+(?=/))?(?:/[\w.-]+)*(?::\w[\w.-]*(?:@sha256:[0-9a-f]{64})?|@sha256:[0-9a-f]{64})"
)
_NAMES_AN_IMAGE = re.compile(
    r"(?i)(?!.*(?:registry|repo|repository|url|server|host|endpoint|addr|address)$).*(?:image|img)"
)
_IN_TEXT = re.compile(rf"""(?m)^(\s*(?:- )?"?image"?\s*:\s*["']?)({_REFERENCE})(?=["']?,?\s*(?:#.*)?$)""")

Replace = Callable[[str], str]


def images_in(manifest: Manifest) -> list[str]:
    found: list[str] = []

    def note(image: str) -> str:
        found.append(image)
        return image

    replace_images(manifest, note)
    return found


def replace_images(manifest: Manifest, replace: Replace) -> None:
    """Puts what `replace` gives in the place of each image, in the object itself."""
    ref = Ref.of(manifest)
    for container in containers(manifest):
        _in_container(container, replace)
    for volume in entries(pod_template(manifest), "spec", "volumes"):
        if isinstance(reference := dig(volume, "image", "reference"), str):
            volume["image"]["reference"] = replace(reference)
    if ref[:2] == ("", "ConfigMap") and isinstance(data := manifest.get("data"), dict):
        _in_fields(data, replace)
        for key, text in data.items():  # Such as the template of a helper pod.
            if isinstance(text, str) and "image" in text:
                data[key] = _IN_TEXT.sub(lambda line: line[1] + replace(line[2]), text)
    elif not is_built_in(ref.group):
        _in_fields(manifest.get("spec"), replace)


def split_host(image: str) -> tuple[str, str]:
    """Returns the host of the image's registry, or "" if it names none, and the rest of its name."""
    host, slash, path = image.partition("/")
    return (host, path) if slash and ("." in host or ":" in host or host == "localhost") else ("", image)


def _in_container(container: Manifest, replace: Replace) -> None:
    if isinstance(container.get("image"), str) and container["image"]:
        container["image"] = replace(container["image"])
    for variable in entries(container, "env"):
        if _is_image(variable.get("name"), variable.get("value")):
            variable["value"] = replace(variable["value"])
    for words in (container[key] for key in ("command", "args") if isinstance(container.get(key), list)):
        for index, word in enumerate(words):
            flag, equals, value = str(word).partition("=")
            if flag.startswith("-") and equals and _is_image(flag, value):
                words[index] = f"{flag}={replace(value)}"
            elif index and re.fullmatch("-[^=]*", str(words[index - 1])) and _is_image(words[index - 1], word):
                words[index] = replace(word)


def _in_fields(value: Any, replace: Replace) -> None:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        if _is_image(key, item):
            value[key] = replace(item)
        else:
            _in_fields(item, replace)


def _is_image(name: object, value: object) -> bool:
    if not (isinstance(name, str) and isinstance(value, str) and _NAMES_AN_IMAGE.match(name)):
        return False
    # With neither a path nor a letter in its tag, `cache:6379` is more likely a host and a port.
    is_address = re.fullmatch(r"[^/]*:[0-9]{2,5}", value) and name.lower() != "image"
    return bool(re.fullmatch(_REFERENCE, value)) and not is_address
