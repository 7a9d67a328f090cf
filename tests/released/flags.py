"""Describes the command line of whichever planner is importable. Run as a script, it prints that as JSON."""

import json

import click

from planner.cli.main import planner


def command_line(command=planner, parent=None, name="planner"):
    """Returns each command's parameters: an option under each of its spellings, an argument under its position."""
    context = click.Context(command, parent, name, **command.context_settings)
    parameters = [parameter.to_info_dict() for parameter in command.get_params(context)]
    arguments = [each for each in parameters if each["param_type_name"] == "argument"]
    options = [each for each in parameters if each["param_type_name"] == "option"]
    own = {f"argument {position}": _traits(each) for position, each in enumerate(arguments, 1)}
    own |= {spelling: _traits(each) for each in options for spelling in (*each["opts"], *each["secondary_opts"])}
    found = {context.command_path: own}
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= command_line(command.get_command(context, child), context, child)
    return found


def _traits(parameter):
    traits = {
        "option": max(parameter["opts"], key=len) if parameter["param_type_name"] == "option" else None,
        "flag": parameter.get("is_flag"),
        "repeatable": parameter["multiple"] or parameter["nargs"] == -1,
        "required": parameter["required"],
        "choices": list(parameter["type"].get("choices", ())),
        "default": parameter["default"],
    }
    return {key: value for key, value in traits.items() if value not in (None, False, [], ())}


if __name__ == "__main__":
    print(json.dumps(command_line()))
