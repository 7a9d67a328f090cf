"""The keys of the ConfigMap `<release>-planner` that say how a change is rolled out, and not what is rendered."""

from dataclasses import dataclass

from planner.kube.objects import Manifest


@dataclass(frozen=True, slots=True, kw_only=True)
class RolloutKeys:
    """docs/reference/rollouts.md describes them. They are stored with each revision, for `rollback` and `restart`."""

    soak: float | None = None  # Seconds.
    canary_by: tuple[str, ...] = ()
    volume_check: str | Manifest = "auto"  # Or "off", or the mapping that the user wrote.

    def as_json(self) -> Manifest:
        return {"soakSeconds": self.soak, "canaryBy": list(self.canary_by), "volumeCheck": self.volume_check}

    @classmethod
    def from_json(cls, content: Manifest) -> "RolloutKeys":
        """A key that is absent, as in all that an earlier version stored, has its default."""
        return cls(
            soak=content.get("soakSeconds"),
            canary_by=tuple(content.get("canaryBy", ())),
            volume_check=content.get("volumeCheck", "auto"),
        )
