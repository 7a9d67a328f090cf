"""The filters with which templates lay a resource's settings over a container."""

from collections.abc import Iterable, Mapping, Sequence

from planner.kube.images import split_host
from planner.kube.objects import Manifest


def env_values(variables: Iterable[Manifest]) -> Manifest:
    """Returns each variable's text, or its `valueFrom`, by its name. The last of a name wins."""
    return {each["name"]: each.get("valueFrom") or each.get("value", "") for each in variables}


def with_env(variables: Iterable[Manifest], given: Mapping[str, object]) -> list[Manifest]:
    """Returns the variables with the given values, as `env_values` has them. It adds no variable."""

    def replaced(name: str) -> Manifest:
        return {"name": name, "valueFrom" if isinstance(given[name], Mapping) else "value": given[name]}

    return [replaced(each["name"]) if each["name"] in given else each for each in variables]


def with_flags(defaults: Sequence[str], given: Sequence[str]) -> list[str]:
    """Returns the arguments, where a given flag takes the place of the default of the same name, or else goes last."""
    known = {argument.partition("=")[0]: argument for argument in defaults}
    replacing = {flag: argument for argument in given if (flag := argument.partition("=")[0]) in known}
    return [*(known | replacing).values(), *(each for each in given if each.partition("=")[0] not in known)]


def flag_value(arguments: Iterable[str], flag: str) -> str | None:
    """Returns the value of the first `flag=value`."""
    return next((each.partition("=")[2] for each in arguments if each.startswith(f"{flag}=")), None)


def image_tag(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]


def in_registry(image: str, registry: str, keep_path: bool = False) -> str:
    """Returns the image's name in another registry: its last part or, with `keep_path`, all but its host."""
    kept = split_host(image)[1] if keep_path else image.rpartition("/")[2]
    return f"{registry.rstrip('/')}/{kept}"
