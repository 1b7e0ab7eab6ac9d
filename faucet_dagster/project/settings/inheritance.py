"""How one layer of settings goes over another: mappings merge, rules add up, and all else replaces."""

from faucet_dagster.core.errors import Place
from faucet_dagster.project.settings.setting import Setting

ENDS = ("source", "sink", "dlq")

_RULE_FILES = ("pipeline", "quality", "include")
_LISTS_THAT_ADD = {
    _RULE_FILES,
    ("pipeline", "transforms"),
    ("pipeline", "masking", "rules"),
    ("pipeline", "masking", "declassify"),
    ("pipeline", "quality", "checks"),
    ("pipeline", "contract", "fields"),
}
_GUARDRAILS = {("pipeline", block) for block in ("masking", "quality", "contract", "drift")}
_NEVER_DROPPED = {*_LISTS_THAT_ADD, *_GUARDRAILS, ("pipeline", "masking", "key")}
_TAKEN_WHOLE = {("pipeline", "lineage", "transport")}
_ONLY_OPTIONS = {"masking": {"key", "declassify"}, "contract": {"version", "on_breach", "allow_extra_fields"}}


def merged(below: Setting, above: Setting, at: Place = ()) -> Setting:
    """`at` is their place in a pipeline file. A null above takes away what is below."""
    if below.value is None or at in _TAKEN_WHOLE:
        return above
    if at == _RULE_FILES:
        below, above = listed(below), listed(above)
    if at in _LISTS_THAT_ADD or at in _GUARDRAILS:
        if not isinstance(below.value, list if at in _LISTS_THAT_ADD else dict):
            return below  # To be refused. Replacing it would lose rules that someone meant to apply.
        if isinstance(below.value, list) and isinstance(above.value, list):
            # One path, written in two folders, names two files.
            return added(below, above, repeats=at[-1] in ("transforms", "include"))
    if not (isinstance(below.value, dict) and isinstance(above.value, dict)):
        return above
    if len(at) == 2 and at[1] in ENDS:
        return merged_end(below, above)
    return _by_key(below, above, at)


def merged_end(below: Setting, above: Setting) -> Setting:
    """Of a source, sink, dlq or connection. What was written for one system says nothing of another."""
    if above.get("connection"):
        below = below if below.get("connection") else below.without("type", "config")
    elif (system := above.get("type")) and system.data != below.data.get("type"):
        below = below.without("connection", "type", "config")
    if (config := below.get("config")) and (above.get("config", "table") or above.get("config", "query")):
        below = below.updated(config=config.without("table", "query"))
    return _by_key(below, above, ("end",))


def without_idle_options(document: Setting, own: Setting) -> Setting:
    """An inherited key waits for a rule, and a time zone for a cron. What `own` says is judged as it stands."""
    if pipeline := document.get("pipeline"):
        for name, options in _ONLY_OPTIONS.items():
            block = pipeline.get(name)
            if block and block.entries and set(block.entries) <= options and not own.get("pipeline", name):
                document = document.updated(pipeline=(pipeline := pipeline.without(name)))
    asset = document.get("asset")
    if asset and asset.get("timezone") and not (asset.get("cron") or own.get("asset", "timezone")):
        document = document.updated(asset=asset.without("timezone"))
    return document


def as_document(layer: Setting) -> Setting:
    """Defaults and a table's overrides list the blocks of `pipeline` beside `asset` and `name`."""
    outer = {key: each for key, each in layer.entries.items() if key in ("name", "asset")}
    return layer.holding(outer | {"pipeline": layer.without(*outer)})


def _by_key(below: Setting, above: Setting, at: Place) -> Setting:
    entries = dict(below.entries)
    for key, setting in above.entries.items():
        inherited = below.get(key)
        if inherited is None:
            entries[key] = setting
        elif setting.value is not None:
            entries[key] = merged(inherited, setting, (*at, key))
        elif (*at, key) in _NEVER_DROPPED:
            where = f"{inherited.file.path}:{inherited.file.line(inherited.at)}"
            raise setting.error(f"this is empty, and what {where} sets cannot be dropped. Fill it in, or remove it.")
        else:
            del entries[key]
    return above.holding(entries)


def listed(setting: Setting) -> Setting:
    """One text alone is a list of it."""
    return setting.holding([setting]) if isinstance(setting.value, str) else setting


def added(below: Setting, above: Setting, *, repeats: bool) -> Setting:
    inherited = below.data
    return above.holding([*below.value, *(each for each in above.value if repeats or each.data not in inherited)])
