"""Looks at the ledger, its spool and the home folder."""

from faucet_dagster.adoption.doctor.catalogs import is_yet_to_be_made
from faucet_dagster.adoption.doctor.findings import PROJECT, Finding, Level
from faucet_dagster.adoption.doctor.folders import refuse_unwritable
from faucet_dagster.ledger.tables import all_tables
from faucet_dagster.project.estate import Estate


def try_home(estate: Estate) -> list[Finding]:
    refuse_unwritable(estate.home)
    return [Finding(Level.OK, PROJECT, "state", f"the home folder {estate.home} can be written")]


def try_ledger(estate: Estate) -> list[Finding]:
    ledger, place = estate.ledger, estate.ledger.place
    if place.catalog.folder:
        refuse_unwritable(place.catalog.folder)
    tables = () if is_yet_to_be_made(place.catalog) else all_tables().values()
    # Counting opens each file's footer, and so finds one that is gone or damaged.
    counts = [ledger.stored(table, lambda found: found.contents.dataset().count_rows()) or 0 for table in tables]
    entries = [entry for _, entry in ledger.spool.entries()]
    broken = entries.count(None) + len(ledger.spool.set_aside_files())
    held = f"it has {sum(counts):,} rows in {place}, and {len(entries) - entries.count(None):,} entries in its spool"
    findings = [Finding(Level.OK, PROJECT, "ledger", held if tables or entries else f"it will be made in {place}")]
    if broken:
        message = f"files in {ledger.spool.folder} that cannot be read, and are left out: {broken}."
        findings.append(Finding(Level.ERROR, PROJECT, "ledger", f"{message} Restore them, or remove them."))
    return findings
