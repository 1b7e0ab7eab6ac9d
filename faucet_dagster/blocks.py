"""A pipeline's blocks as Python objects. Their types are in `blocks.pyi`, which is generated from the config models.

Each class is made when it is first used, so that only the connectors that a pipeline has are imported.
"""

from functools import cache
from importlib import import_module

from faucet_dagster.connectors.registry import config_class, is_known
from faucet_dagster.project.loading.python import define
from faucet_dagster.project.settings.typed import Connector, Dlq as Dlq, SinkBlock, SourceBlock, Typed, connector_name

_MODELS = {
    "Asset": "project.blocks.asset:AssetConfig",
    "Auth": "connectors.systems.rest.auth:Auth",
    "Check": "guardrails.quality.config:CheckConfig",
    "Contract": "guardrails.contract.config:ContractConfig",
    "ContractField": "guardrails.contract.config:ContractField",
    "Declassification": "guardrails.masking.config:Declassification",
    "Drift": "guardrails.drift.config:DriftConfig",
    "Flatten": "transforms.config:Flatten",
    "Lineage": "lineage.config:LineageConfig",
    "MaskRule": "guardrails.masking.config:MaskRule",
    "Masking": "guardrails.masking.config:MaskingConfig",
    "Paging": "connectors.systems.rest.config:Paging",
    "Partitions": "project.blocks.partitions:PartitionsConfig",
    "Quality": "guardrails.quality.config:QualityConfig",
    "RegistryOptions": "connectors.systems.kafka.config:RegistryOptions",
    "Sla": "guardrails.sla.config:SlaConfig",
    "StorageOptions": "connectors.storage.options:StorageOptions",
    "Terms": "guardrails.contract.config:Terms",
    "Transform": "transforms.config:Transform",
    "Volume": "guardrails.sla.config:VolumeConfig",
}


def define_pipeline(name, *, folder=None, **blocks):
    """Check these blocks as those of a pipeline file in `folder`, which by default is that of the calling file."""
    return define(name, blocks, folder)


@cache
def __getattr__(name):
    if name in _MODELS:
        module, model = _MODELS[name].split(":")
        return _class(name, (Typed,), getattr(import_module(f"{__package__}.{module}"), model))
    for role, base in (("source", SourceBlock), ("sink", SinkBlock)):
        system = name.lower().removesuffix(role)
        if is_known(system, role) and connector_name(system, role) == name:
            return _class(name, (Connector, base), config_class(system, role), system=system)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _class(name, bases, model, **attributes):
    return type(name, bases, {"__module__": __name__, "model": model, **attributes})
