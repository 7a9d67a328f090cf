"""The doctor's findings, as text and as JSON."""

from collections.abc import Iterator, Sequence

from planner.cli.output.terminal import paint, printable
from planner.doctor.finding import Diagnosis
from planner.doctor.snapshot import StorageState
from planner.kube.objects import Manifest
from planner.wording import counted

_EVIDENCE_LINES = 8


def doctor_document(snapshot: StorageState, findings: Sequence[Diagnosis]) -> Manifest:
    return {
        "findings": [
            {
                "cause": finding.cause.value,
                "live": finding.live,
                "driver": finding.driver or None,
                "summary": finding.summary,
                "evidence": finding.evidence,
                "nextStep": finding.next_step,
                "volumes": finding.volumes,
                "nodes": finding.nodes,
                "pods": finding.pods,
            }
            for finding in findings
        ],
        "warnings": [{"message": note} for note in snapshot.unchecked],
    }


def doctor_text(snapshot: StorageState, findings: Sequence[Diagnosis]) -> Iterator[str]:
    for finding in findings:
        if finding.live:
            yield f"{paint('live ', 'red', bold=True)}  {paint(finding.summary, bold=True)}"
        else:
            yield f"{paint('stale', dim=True)}  {printable(finding.summary)}"
        yield from (printable(f"       - {line}") for line in finding.evidence[:_EVIDENCE_LINES])
        if hidden := finding.evidence[_EVIDENCE_LINES:]:
            yield f"       - and {len(hidden)} more, which -o json lists"
        if finding.live:
            yield f"       {paint('next:', 'cyan')} {printable(finding.next_step)}"
        yield ""
    yield printable(_tally(snapshot, findings))


def _tally(snapshot: StorageState, findings: Sequence[Diagnosis]) -> str:
    """Returns the last line of the report: how much was found, and how much was checked."""
    live = sum(finding.live for finding in findings)
    found = counted(live, "live problem") if live else "No live problem"
    if stale := len(findings) - live:
        found += f", {counted(stale, 'stale event')}"
    scope = f" of {', '.join(sorted(snapshot.only_drivers))}" if snapshot.only_drivers else ""
    scope += f" in namespace {snapshot.only_namespace}" if snapshot.only_namespace else ""
    if snapshot.unchecked:
        return f"{found} in what could be checked{scope}; see the warnings."
    return f"{found}. Checked {counted(len(snapshot.volumes), 'volume')}{scope}."
