"""The files and the chart that a user gives, and rendering them without a cluster."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from planner.documents.limits import input_error
from planner.errors import Location, PlannerError
from planner.kube.objects import Ref
from planner.render.facts import Facts, with_stand_ins
from planner.render.overrides import in_mirror
from planner.render.release import RenderedRelease
from planner.render.render import images, render
from planner.render.request import RenderOptions, RenderRequest, name_and_namespace
from planner.render.sources.chart_source import ChartSource
from planner.render.sources.facts_file import read_facts
from planner.render.sources.files import Input, Purpose, read_input

if TYPE_CHECKING:
    from planner.render.sources.chart import Chart
    from planner.render.sources.helm import Situation


@dataclass(frozen=True, slots=True)
class Sources:
    """A release's input, read. The chart is not rendered yet, since its objects depend on the cluster."""

    files: Input
    chart: "Chart | None" = None
    may_look_up: bool = False

    def situation(self, options: RenderOptions, facts: Facts) -> "Situation":
        from planner.render.sources.helm import Situation

        if options.release is None and options.default_release is None:
            raise PlannerError("a chart needs the release's name", remedy="pass --release NAME")
        name, namespace = name_and_namespace(None, options)
        return Situation(release=name, namespace=namespace or "default", capabilities=facts)

    def request_in(
        self, situation: "Situation", options: RenderOptions, *, finds_generated: bool = True
    ) -> RenderRequest:
        assert self.chart
        given = self.chart.added_to(self.files, situation, finds_generated=finds_generated)
        return given.request(replace(options, namespace=situation.namespace))

    def request(
        self, options: RenderOptions, facts: Facts, *, is_upgrade: bool = False, finds_generated: bool = True
    ) -> RenderRequest:
        """Returns the request with no cluster at hand."""
        if self.chart is None:
            return self.files.request(options)
        situation = replace(self.situation(options, facts), is_upgrade=is_upgrade)
        return self.request_in(situation, options, finds_generated=finds_generated)

    def require_values(self, remedy: str) -> None:
        """Raises if the chart would get stand-ins for encrypted values."""
        for file, why in self.chart.values.sealed.items() if self.chart else ():
            raise input_error(Location(file), f"these values are encrypted, and {why}", remedy)


@dataclass(frozen=True, slots=True)
class Inputs:
    files: tuple[str, ...]  # Files, folders, or `-` for standard input.
    options: RenderOptions = field(default_factory=RenderOptions)
    chart: ChartSource | None = None

    @property
    def paths(self) -> list[str]:
        """Every file and folder that was named, and `-`."""
        return [*self.files, *(self.chart.paths if self.chart else ())]

    def read(self, purpose: Purpose) -> Sources:
        if self.paths.count("-") > 1 and self.chart and "-" in self.chart.values:
            raise PlannerError("standard input can be read only once", remedy="give - to one of -f and --values")
        files = read_input(self.files, purpose) if self.files or not self.chart else Input(purpose=purpose)
        if self.chart is None:
            return Sources(files)
        from planner.render.sources.chart import Chart  # Imported late: most input has no chart.
        from planner.render.sources.chart_values import read_values

        why_not = None
        if purpose is Purpose.RENDER:
            why_not = "a render decrypts nothing"
        elif purpose is not Purpose.APPLY and not self.chart.lookup:
            why_not = "a chart could print them, so they are decrypted only with --lookup"
        values = read_values(self.chart.values, why_not)
        chart = Chart(self.chart.read(), values, varies_stand_ins=purpose is Purpose.REVIEW)
        sources = Sources(files, chart, may_look_up=why_not is None)
        if purpose is Purpose.APPLY:
            sources.require_values("install sops, and give it a key, as with SOPS_AGE_KEY_FILE")
        return sources

    def read_to_print(self) -> Sources:
        sources = self.read(Purpose.RENDER)
        sources.require_values("if the output may hold them, pipe `sops --decrypt` into --values -")
        return sources


def facts_in(file: Path | None) -> Facts:
    return read_facts(file) if file else Facts()


def render_offline(inputs: Inputs, facts_file: Path | None, for_cluster: str | None = None) -> RenderedRelease:
    sources, facts = inputs.read_to_print(), facts_in(facts_file)
    return _with_notices(
        render(sources.request(inputs.options, facts, finds_generated=False), facts, for_cluster=for_cluster)
    )


def render_for_images(inputs: Inputs, facts_file: Path | None) -> tuple[RenderedRelease, dict[str, str] | None]:
    """Returns the release, and the source of each image that `imageRegistry` has put in a mirror, if that is set."""
    sources, facts = inputs.read(Purpose.RENDER), with_stand_ins(facts_in(facts_file))
    options = replace(inputs.options, default_release=_name_for_images(sources), default_namespace="default")
    request = replace(sources.request(options, facts, finds_generated=False), images_only=True)
    release, overrides = _with_notices(render(request, facts)), request.overrides
    if (registry := overrides.image_registry) is None:
        return release, None
    plain = render(replace(request, overrides=replace(overrides, image_registry=None)), facts)
    found = [*images(plain), *filter(None, [overrides.volume_check_image])]
    return release, {in_mirror(image, registry): image for image in found if not image.startswith(f"{registry}/")}


def _name_for_images(sources: Sources) -> str:
    """No image follows the release's name, so none need be given. Only the override ConfigMap is found by it."""
    maps = (Ref.of(each.content).name for each in sources.files.documents if each.content["kind"] == "ConfigMap")
    return next((name.removesuffix("-planner") for name in maps if name.endswith("-planner")), "release")


def _with_notices(release: RenderedRelease) -> RenderedRelease:
    notices = release.chart.notices if release.chart else ()
    return replace(release, warnings=(*release.warnings, *(notice.message for notice in notices)))
