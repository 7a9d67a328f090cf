"""`planner doctor`."""

from dataclasses import replace
from pathlib import Path

import click

from planner.cli.connection import cluster_options
from planner.cli.output.terminal import inert, is_read_live, print_result, print_warning, printable, say
from planner.engine.connection import Connection


@click.command("doctor")
@click.option("-n", "--namespace", metavar="NAMESPACE", default="", help="Only its claims and pods. Default: all.")
@click.option("--driver", "drivers", metavar="NAME", multiple=True, help="Only this CSI driver's volumes. Repeatable.")
@click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option(
    "--report",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Also write a zip archive for a ticket: the findings, and each release's state. Credentials are left out.",
)
@cluster_options
def command(connection: Connection, namespace: str, drivers: tuple[str, ...], output: str, report: Path | None) -> None:
    """Explain volumes that are stuck, and give the safe next step.

    It only reads, needs no release, and exits 0 whatever it finds.

    \b
    Example:
      planner doctor
      planner doctor -n shop --driver disk.csi.example.com
      planner doctor --report report.zip
    """
    from planner.cli.output.doctor import doctor_document, doctor_text
    from planner.cli.output.report import check_destination, write_report
    from planner.doctor.diagnose import diagnose
    from planner.doctor.reader import read_volumes, unknown_names
    from planner.documents.write import to_json
    from planner.engine.report import node_summaries, release_reports

    if report:
        check_destination(report)
    with connection.open() as cluster:
        snapshot = read_volumes(cluster, drivers or None, namespace=namespace, thorough=True)
        snapshot = replace(snapshot, unchecked=(*snapshot.unchecked, *unknown_names(cluster, snapshot)))
        if report:
            files = write_report(
                report,
                server=cluster.version(),
                doctor=doctor_document(snapshot, diagnose(snapshot, is_read_live=False)),
                nodes=node_summaries(cluster),
                releases=release_reports(cluster, namespace),
            )
            say(printable(f"Wrote {report}, with {len(files)} files. It names your nodes and objects."), err=True)
    findings = diagnose(snapshot, is_read_live=is_read_live(output))
    for note in snapshot.unchecked:
        print_warning(note)
    if output == "json":
        print_result(inert(to_json(doctor_document(snapshot, findings))).encode())
    else:
        print_result("\n".join(doctor_text(snapshot, findings)))
