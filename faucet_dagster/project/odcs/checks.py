"""Gathers the checks that an ODCS table asks for, and fits each to the pipeline that will run it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from faucet_dagster.core.errors import suggestion
from faucet_dagster.core.names import fold
from faucet_dagster.guardrails.quality.config import RUN_RULES, UNIQUE_RULES, CheckConfig
from faucet_dagster.guardrails.quality.meaning import subjects
from faucet_dagster.project.odcs.context import PipelineContext
from faucet_dagster.project.odcs.entries import Shortfall, made, text
from faucet_dagster.project.settings.setting import Setting
from faucet_dagster.project.settings.validation import validated

_SEE_NO_VALUE = ("not_null", "max_null_rate", "sql")


@dataclass
class Checks:
    """`columns` go by each of their folded names. `own` are the pipeline's checks, whose names are taken."""

    context: PipelineContext
    shortfall: Shortfall
    table_names: Collection[str]
    columns: Mapping[str, str]
    merge_key: frozenset[str]
    own: Sequence[CheckConfig]
    found: list[Setting] = field(default_factory=list)
    _by_name: dict[str, CheckConfig] = field(init=False)

    def __post_init__(self) -> None:
        self._by_name = {each.check.name: each for each in self.own}

    def column(self, name: Setting) -> str:
        if (column := self.columns.get(fold(text(name)))) is None:
            cure = suggestion(text(name), self.columns.values()) or "Name one of its properties."
            raise name.error(f"the table has no property '{text(name)}'. {cure}")
        return column

    def add(self, check: Setting) -> None:
        """Unless it says otherwise, it fails as the contract does, and judges the real value of a masked column."""
        config = validated(CheckConfig, {"on_failure": "warn"} | check.data, check.describe)
        on_breach = self.context.on_breach
        defaults = {"on_failure": "abort" if config.rule.name in RUN_RULES and on_breach != "warn" else on_breach}
        if self._would_judge_a_mask(config):
            defaults["before_masking"] = "true"
        if config.rule.name in UNIQUE_RULES and not self.context.sees_all_rows:
            self.shortfall.add(check, "a repeat is found within one run, and not among the rows of earlier ones.")
        self.add_ours(made(check, defaults | check.entries))

    def add_ours(self, check: Setting) -> None:
        """One that is there already counts once, and another of the same name gets a number."""
        config = validated(CheckConfig, check.data, check.describe)
        name, count = config.check.name, 1
        while (rival := self._by_name.get(config.check.name)) is not None:
            if (rival.check, rival.before_masking) == (config.check, config.before_masking):
                return
            count += 1
            config = config.model_copy(update={"name": f"{name}_{count}"})
        self._by_name[config.check.name] = config
        self.found.append(check.updated(name=made(check, config.name)) if count > 1 else check)

    def _would_judge_a_mask(self, config: CheckConfig) -> bool:
        for path, rule in subjects(config, set(self.columns.values())):
            mask = self.context.mask_on(path)
            survives = rule in _SEE_NO_VALUE or (rule in UNIQUE_RULES and mask and mask.is_digest)
            if mask and not survives:
                return True
        return False
