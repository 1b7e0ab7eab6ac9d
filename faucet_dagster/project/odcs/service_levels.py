"""The `slaProperties` of ODCS, as our `sla` block."""

from collections.abc import Collection
from decimal import ROUND_CEILING

from faucet_dagster.core.names import fold
from faucet_dagster.project.odcs.entries import Shortfall, as_number, listed, made, needed, number, text
from faucet_dagster.project.settings.setting import Setting

UNITS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}
_SECONDS = {
    spelling: seconds
    for spellings, seconds in {
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86_400,
        "w wk week weeks": 7 * 86_400,
        "y yr year years": 365 * 86_400,
    }.items()
    for spelling in spellings.split()
}
_STALENESS = ("latency", "ly", "freshness")
_CURES = {
    **dict.fromkeys(("frequency", "fy"), " Schedule the pipeline with asset.cron."),
    **dict.fromkeys(("retention", "re"), " Set the dataset's retention in faucet.yaml."),
}


def staleness_limits(root: Setting, other_tables: Collection[str], shortfall: Shortfall) -> list[Setting]:
    """In seconds. What is promised of one of the `other_tables` is not this pipeline's to keep."""
    limits = []
    for level in listed(root.get("slaProperties")):
        name = text(needed(level, "property")).lower()
        element = level.get("element") or root.get("slaDefaultElement")
        if element and all(fold(each.split(".")[0]) in other_tables for each in text(element).split(",")):
            continue
        if name not in _STALENESS:
            shortfall.add(level, f"of the service levels, only latency is measured.{_CURES.get(name, '')}")
            continue
        value, unit = needed(level, "value"), _SECONDS.get(text(level.get("unit")).lower())
        if unit is None or as_number(text(value)) is None:
            shortfall.add(level, "it is no span that we can read. Give a number, and a unit: s, min, h, d, w or y.")
            continue
        if number(value) <= 0:
            raise value.error("write a number above 0.")
        limits.append(made(value, (number(value) * unit).to_integral(ROUND_CEILING)))
        if element:
            shortfall.add(element, "latency is the time since the last good run, and not the age of this column.")
    return limits
