"""What the `dlq` commands found, for a person to read."""

from faucet_dagster.cli.output.columns import print_columns
from faucet_dagster.cli.output.streams import print_json
from faucet_dagster.engine.replay.replaying import ReplayReport
from faucet_dagster.engine.replay.review import Inspection


def print_inspection(found: Inspection) -> None:
    closed = ", ".join(f"{count:,} {closure}" for closure, count in found.closed.items())
    print(f"{found.pipeline}: {found.open:,} open" + (f" (so far {closed})" if closed else ""))
    groups = ((group.envelopes, group.reason, ", ".join(group.checks), group.message) for group in found.groups)
    print_columns(("open", "reason", "checks", "the first one's message"), groups)
    for envelope in found.sample:
        print_json(envelope)


def print_replay(report: ReplayReport) -> None:
    fates = {fate: getattr(report, fate) for fate in ("written", "filtered", "suppressed", "superseded")}
    counts = ", ".join(f"{count:,} {fate}" for fate, count in fates.items() if count or fate == "written")
    print(
        f"{report.pipeline}: {counts}, {report.open:,} still open{' (dry run: nothing was changed)' * report.dry_run}"
    )
    lists = {"failed again": report.failed_again, "cannot be replayed": report.not_replayable}
    rows = ((left.envelopes, fate, left.why, left.ids[0]) for fate, lefts in lists.items() for left in lefts)
    print_columns(("open", "", "why", "the first one's id"), rows)
