"""The files that a user gives, and rendering them without a cluster."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from planner.render.facts import Facts, with_stand_ins
from planner.render.release import RenderedRelease
from planner.render.render import render
from planner.render.request import RenderOptions
from planner.render.sources.facts_file import read_facts
from planner.render.sources.files import Input, read_input


@dataclass(frozen=True, slots=True)
class Inputs:
    files: tuple[str, ...]  # Files, folders, or `-` for standard input.
    options: RenderOptions = field(default_factory=RenderOptions)

    def read(self) -> Input:
        return read_input(self.files)


def facts_in(file: Path | None) -> Facts:
    return read_facts(file) if file else Facts()


def render_offline(
    inputs: Inputs, facts_file: Path | None, for_cluster: str | None = None, *, images_only: bool = False
) -> RenderedRelease:
    request = replace(inputs.read().request(inputs.options), images_only=images_only)
    facts = facts_in(facts_file)
    return render(request, with_stand_ins(facts) if images_only else facts, for_cluster=for_cluster)
