"""The parts of the manual that are generated from the code, each by the name in its `<!-- generated: NAME -->`."""

import re
from collections import defaultdict
from pathlib import Path

import click

from planner import reasons
from planner.cli.main import planner as root_command
from planner.documents.validate import load_schema

PART = re.compile(r"(<!-- generated: (\S+) -->\n).*?(?=<!-- end -->)", re.DOTALL)
_REASON = re.compile(r'^    (?:# (.*)\.|[A-Z_]+ = "(\w+)"\n    """((?s:.*?))""")$', re.MULTILINE)


def regenerated(text):
    return PART.sub(lambda found: found[1] + "\n".join(_PARTS[found[2]]()) + "\n\n", text)


def commands(command=root_command, path=()):
    """Yields every command and group, with the words that lead to it."""
    yield command, path
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), (*path, name))


def _table(header, rows):
    yield from (f"| {' | '.join(header)} |", "|---" * len(header) + "|")
    yield from ("| " + " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in row) + " |" for row in rows)


def _runnable():
    return [(each, path) for each, path in commands() if getattr(each, "invoke_without_command", True)]


def _commands():
    def usage(command, path):
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        return " ".join([*path, *(each.make_metavar(click.Context(command)) for each in arguments)])

    rows = [(f"`{usage(command, path)}`", command.help.partition("\n\n")[0]) for command, path in _runnable()]
    return _table(("Command", "Does"), rows)


def _options():
    """Each option stands once, under the commands that share it."""
    users, groups = defaultdict(dict), defaultdict(list)
    for command, path in _runnable():
        for option in (each for each in command.params if isinstance(each, click.Option) and not each.hidden):
            context = click.Context(command)
            default = option.get_help_extra(context).get("default")
            meaning = " ".join(filter(None, (option.help, default and f"Default: `{default}`.")))
            users[option.get_help_record(context)[0], meaning][path] = None
    for (flags, meaning), paths in users.items():
        # A group stands for its commands if all of them have the option.
        lacking = {path[0] for _, path in _runnable() if path not in paths}
        names = dict.fromkeys(" ".join(path) if path[0] in lacking else path[0] for path in paths)
        groups[tuple(names)].append(f"- `{flags}`: {meaning}")
    for names, lines in sorted(groups.items(), key=lambda group: -len(group[0])):
        yield from (f"**{', '.join(names)}**", "", *lines, "")


def _overrides():
    keys = load_schema("planner.overrides.json")["properties"]
    return _table(("Key", "Meaning"), ((f"`{key}`", each["description"]) for key, each in keys.items()))


def _node_rollout():
    def fields(schema, prefix=""):
        for name, field in schema["properties"].items():
            if "properties" in field:
                yield from fields(field, f"{name}.")
            else:
                yield f"`{prefix}{name}`", field["description"]

    (version,) = load_schema("node-rollout.crd.yaml")["spec"]["versions"]
    return _table(("Field of `spec`", "Meaning"), fields(version["schema"]["openAPIV3Schema"]["properties"]["spec"]))


def _reasons():
    for heading, code, meaning in _REASON.findall(Path(reasons.__file__).read_text()):
        yield f"\n## {heading}\n" if heading else f"- `{code}`: {' '.join(meaning.split())}"


_PARTS = {
    "commands": _commands,
    "options": _options,
    "overrides": _overrides,
    "node-rollout": _node_rollout,
    "reasons": _reasons,
}
