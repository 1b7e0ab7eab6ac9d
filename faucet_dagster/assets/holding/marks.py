"""What an asset's definition says of its part in holding."""

from collections.abc import Mapping
from typing import Any

from faucet_dagster.assets.holding.wrapping import AssetGraph, AssetNode
from faucet_dagster.impact.holds import Consumer

GUARDED = "faucet/guarded"
READS = "faucet/reads"


def is_load(metadata: Mapping[str, Any]) -> bool:
    """Whether it is a pipeline's target."""
    return "pipeline" in metadata and "write_mode" in metadata


def plain(metadata: Mapping[str, Any], label: str) -> Any:
    """Dagster may or may not have wrapped an entry."""
    entry = metadata.get(label)
    return getattr(entry, "value", entry)


def consumers(assets: AssetGraph) -> list[Consumer]:
    """A load's target and quarantine can be selected apart, but one commit changes both."""
    loads = [node.assets_def.keys for node in assets.asset_nodes if is_load(node.metadata)]
    together = {key: keys for keys in loads for key in keys}

    def bound(node: AssetNode) -> tuple[str, ...]:
        others = together.get(node.key, node.execution_set_asset_keys) - {node.key}
        return tuple(sorted(key.to_user_string() for key in others))

    return [
        Consumer(node.key.to_user_string(), guarded=plain(node.metadata, GUARDED) is True, bound=bound(node))
        for node in sorted(assets.asset_nodes, key=lambda node: node.key)
    ]
