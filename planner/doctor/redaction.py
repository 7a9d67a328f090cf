"""Takes the credentials out of findings. A driver's error often quotes a command, a request or a login."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from planner.doctor.components import kubectl
from planner.doctor.finding import Diagnosis
from planner.doctor.snapshot import StorageState
from planner.kube.conditions import conditions
from planner.kube.objects import dig
from planner.redact import HIDDEN, Redactor

# What Kubernetes itself wrote at the start of an error: all of it for Multi-Attach, or else up to the driver's answer.
_OWN_WORDS = re.compile(r"Multi-Attach error .*|.*?rpc error: code = \w+ desc = |", re.DOTALL)


def redacted(findings: Iterable[Diagnosis], snapshot: StorageState, *, is_read_live: bool) -> Iterator[Diagnosis]:
    """Yields the findings with no credential or line break.

    If a Secret could not be read, its values cannot be recognised. A driver's words are then treated as a pod's log
    is: only a person at a terminal gets them.
    """
    workloads = (each for group in (*snapshot.plugins.values(), *snapshot.attachers.values()) for each in group)
    objects = [*snapshot.volumes.values(), *snapshot.pods, *(each.manifest for each in workloads)]
    redactor, sources = Redactor([*objects, *snapshot.credentials]), _sources_of_errors(snapshot)
    lengths = sorted(set(map(len, sources)) - {0}, reverse=True)
    for finding in findings:
        lines, notes = [], []
        for text in (finding.summary, *finding.evidence):
            before, error, after = _split_at_error(text, sources, lengths)
            own = _OWN_WORDS.match(error)
            if snapshot.unread and not is_read_live and own and own[0] != error:
                notes = [f"the error is hidden, as it may quote Secrets ({snapshot.unread}); run `{sources[error]}`"]
                error = own[0] + HIDDEN
            lines.append(" ".join((redactor.text(before) + redactor.log(error) + redactor.text(after)).split()))
        next_step = redactor.text(finding.next_step)
        yield replace(finding, summary=lines[0], evidence=(*notes, *lines[1:]), next_step=next_step)


def _split_at_error(text: str, errors: Container[str], lengths: Sequence[int]) -> tuple[str, str, str]:
    """Partitions a line at the error that it quotes, which stands at its start or after a colon."""
    for at in (found.end() for found in re.finditer("^|: ", text)):
        for error in (text[at : at + length] for length in lengths):
            if error and error in errors:
                return text[:at], error, text[at + len(error) :]
    return text, "", ""


def _sources_of_errors(snapshot: StorageState) -> dict[str, str]:
    """Returns each error that the cluster has on record, with a command that shows it."""
    sources = {}
    for event in snapshot.events:
        where = f"-n {event['metadata']['namespace']} --field-selector reason={event.get('reason')}"
        sources[event.get("message", "")] = f"kubectl get events {where}"
    for attachment in snapshot.attachments or ():
        for field in ("attachError", "detachError"):
            message = dig(attachment, "status", field, "message", default="")
            sources[message] = f"kubectl describe volumeattachment {attachment['metadata']['name']}"
    for rollout in snapshot.node_rollouts or ():
        quoting = (each["message"] for each in conditions(rollout).values() if "rpc error" in each.get("message", ""))
        sources |= dict.fromkeys(quoting, kubectl("describe noderollout", rollout))
    return sources
