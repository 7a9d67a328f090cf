"""Where a chart and its values are, as --chart, --repo, --chart-version and --values say."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from planner.errors import PlannerError

if TYPE_CHECKING:
    from planner.render.sources.chart_files import ChartFiles


@dataclass(frozen=True, slots=True)
class ChartSource:
    ref: str  # A folder, an archive, a URL, a name in `repo`, or REPO/NAME after `helm repo add`.
    values: tuple[str, ...] = ()
    repo: str | None = None
    version: str | None = None
    lookup: bool = False  # Whether even a review trusts the chart with the cluster's Secrets and encrypted values.
    # A merged Chart.yaml may say what to download, and one from a pull request may not. If this is set, the archives
    # in its charts/ are taken first, and the other dependencies are downloaded.
    dependencies_beside: Path | None = None
    _downloaded: "list[ChartFiles]" = field(default_factory=list, init=False, repr=False, compare=False)

    @property
    def path(self) -> Path | None:
        """The chart's folder or archive, or None if it must be downloaded."""
        if self.repo or "://" in self.ref:
            return None
        is_in_added_repo = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.ref) and not os.path.lexists(
            self.ref.partition("/")[0]
        )
        return None if is_in_added_repo else Path(self.ref)

    @property
    def paths(self) -> list[str]:
        return [*([self.ref] if self.path else []), *self.values]

    def read(self) -> "ChartFiles":
        """A remote chart is downloaded once, so `--watch` does not follow its repository."""
        from planner.render.sources import chart_files, chart_folder, helm  # Imported late: most input has no chart.

        if self.path is None:
            if not self._downloaded:
                archive = helm.pull(self.ref, self.repo, self.version)
                self._downloaded.append(chart_files.unpacked(archive, without_login(self.ref)))
            return self._downloaded[0]
        chart = chart_folder.read_chart(self.path, self._dependency)
        found = str(chart.description.written(("version",)))
        if self.version and self.version.removeprefix("v") != found.removeprefix("v"):
            remedy = "leave the version out: it chooses among the charts of a registry or a chart repository"
            raise PlannerError(f"{self.ref} has the version {found}, not {self.version}", remedy=remedy)
        return chart

    def _dependency(self, name: str, repository: str, version: str) -> bytes | None:
        from planner.render.sources import helm
        from planner.render.sources.repository import read_file

        if self.dependencies_beside is None or not repository:
            return None
        if (archive := self.dependencies_beside / "charts" / f"{name}-{version}.tgz").is_file():
            return read_file(archive)
        if repository.startswith(("oci://", "@", "alias:")):
            return helm.pull(f"{re.sub('^(@|alias:)', '', repository).rstrip('/')}/{name}", None, version)
        return helm.pull(name, repository, version)


def without_login(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url)
