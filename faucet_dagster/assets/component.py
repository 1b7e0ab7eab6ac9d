"""Pipeline files as a Dagster Component. `dg` imports this for every command, so the engine is imported late."""

import ast
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from dagster import (
    AssetsDefinition,
    AssetSpec,
    BetaWarning,
    CodeReferencesMetadataValue,
    Component,
    ComponentLoadContext,
    ComponentTypeSpec,
    Definitions,
    LocalFileCodeReference,
    ResolutionContext,
    Resolvable,
    Resolver,
    scaffold_with,
)
from dagster.components.utils.translation import TranslationFn, TranslationFnResolver

from faucet_dagster.assets.scaffolder import PipelinesScaffolder
from faucet_dagster.core.errors import ConfigError

if TYPE_CHECKING:
    from faucet_dagster.assets.graph import Node
    from faucet_dagster.project.pipeline import Pipeline


def _beside_defs(context: ResolutionContext, path: str) -> Path:
    return Path(context.resolve_source_relative_path(path))


@scaffold_with(PipelinesScaffolder)
@dataclass(eq=False)
class PipelinesComponent(Component, Resolvable):
    """Pipeline files as assets, with their checks, quarantines, sensors and schedules.

    All such components of a project share one graph, so a pipeline is downstream of any other whose target it reads.
    """

    path: Annotated[
        Path,
        Resolver(
            _beside_defs,
            model_field_type=str,
            description="A pipeline file, or a folder with such files at any depth. It starts at this file's folder.",
            examples=[".", "orders.yaml", "{{ context.project_root }}/pipelines"],
        ),
    ]
    translation: Annotated[
        TranslationFn[object] | None,
        TranslationFnResolver(template_vars_for_translation_fn=lambda pipeline: {"pipeline": pipeline}),
    ] = None

    @classmethod
    def get_spec(cls) -> ComponentTypeSpec:
        return ComponentTypeSpec(tags=["faucet", "ingestion", "data-quality"])

    def get_asset_spec(self, spec: AssetSpec, pipeline: "Pipeline") -> AssetSpec:
        """The spec of a pipeline's target or quarantine. A subclass may change all of it but the key."""
        return self.translation(spec, pipeline) if self.translation else spec

    @cached_property
    def pipelines(self) -> list["Pipeline"]:
        from faucet_dagster.project.loading.discovery import load_folder
        from faucet_dagster.project.loading.files import load_pipelines

        pipelines = load_folder(self.path) if Path(self.path).is_dir() else load_pipelines(self.path)
        if not pipelines:
            raise ConfigError(f"{self.path} holds no pipeline file. Add one, or correct the component's path.")
        return pipelines

    def build_defs(self, context: ComponentLoadContext) -> Definitions:
        """What a project needs once, such as its monitors, comes with the first component, and serves them all."""
        from faucet_dagster.assets.definitions import pipeline_definitions, project_definitions
        from faucet_dagster.project.estate import Estate

        _refuse_build_definitions(context.defs_module_path.parent / "definitions.py")
        peers = context.component_tree.get_all_components(PipelinesComponent)
        peers = peers if self in peers else [self]  # One that another component has made is not in the tree.
        nodes, own = _placed(peers), set(map(id, self.pipelines))
        assets = pipeline_definitions([node for node in nodes if id(node.pipeline) in own], self._asset)
        if self is not peers[0]:
            return assets
        in_projects = (node.pipeline.estate for node in nodes if node.pipeline.estate.environment.project.root)
        estate = next(in_projects, None) or Estate.around(context.project_root)
        return Definitions.merge(assets, project_definitions(estate, nodes))

    def _asset(self, node: "Node") -> AssetsDefinition:
        from faucet_dagster.assets.definitions import multi_asset_of

        def translated(spec: AssetSpec) -> AssetSpec:
            new = self.get_asset_spec(spec.merge_attributes(metadata=_link_to(node.pipeline.path)), node.pipeline)
            if new.key != spec.key:
                message = "a component cannot change a key, as holds and lineage go by it. Set it here, or in defaults."
                raise ConfigError(node.pipeline.describe(("asset", "key"), message))
            return new

        return multi_asset_of(node).map_asset_specs(translated)


def _link_to(file: Path) -> dict[str, CodeReferencesMetadataValue]:
    """An asset's page would otherwise offer only `defs.yaml` as its source."""
    with warnings.catch_warnings(action="ignore", category=BetaWarning):
        link = LocalFileCodeReference(file_path=str(file.resolve()), line_number=1)
        return {"dagster/code_references": CodeReferencesMetadataValue(code_references=[link])}


def _refuse_build_definitions(module: Path) -> None:
    """Both define the project's monitors and sensors. Dagster's own refusal names only the first duplicate."""
    nodes = ast.walk(ast.parse(module.read_bytes())) if module.is_file() else ()
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        if ast.unparse(call.func) in ("build_definitions", "faucet_dagster.build_definitions"):
            raise ConfigError(
                f"{module}:{call.lineno}: build_definitions cannot stand beside a PipelinesComponent. Delete the "
                "component's defs.yaml, and let that call load its pipelines. Or remove the call, and load its own "
                "with: dg scaffold defs faucet_dagster.PipelinesComponent NAME --pipelines PATH"
            )


def _placed(components: list[PipelinesComponent]) -> list["Node"]:
    from faucet_dagster.assets.graph import place
    from faucet_dagster.project.loading.files import refuse_shared_names

    pipelines = [pipeline for component in components for pipeline in component.pipelines]
    loaded_by: dict[Path, PipelinesComponent] = {}
    for component in components:
        for path in (pipeline.path.resolve() for pipeline in component.pipelines):
            if loaded_by.setdefault(path, component) is not component:
                raise ConfigError(f"{path} is loaded by two components. Narrow the path of one of them.")
    refuse_shared_names(pipelines)
    return place(pipelines)
