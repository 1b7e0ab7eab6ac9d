"""The teams, and how the bill is shared."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from faucet_dagster.core.attribution import label
from faucet_dagster.core.config import Block, Name, Names, refusal
from faucet_dagster.core.errors import nearest
from faucet_dagster.project.blocks.partitions import Zone

UNALLOCATED = "UNALLOCATED"
SHARED_UNALLOCATED = "SHARED_UNALLOCATED"


def _usable_in_tags(teams: tuple[str, ...]) -> tuple[str, ...]:
    seen: set[str] = set()
    for position, team in enumerate(teams):
        if label(team) in map(label, (UNALLOCATED, SHARED_UNALLOCATED)):
            raise refusal(f"{team} is reserved for what belongs to no team. Rename the team.", position)
        if set(team) & set("/="):
            raise refusal("a team's name stands in tags, and so has no / and no =. Rename it.", position)
        if label(team) in seen:
            raise refusal(f"in a tag, {team} cannot be told from a team before it. Remove or rename it.", position)
        seen.add(label(team))
    return teams


class CostsConfig(Block):
    timezone: Zone = "UTC"
    """The IANA zone in which the bill's days and months begin."""
    spread: Literal["none", "usage", "equal", "weights"] = "none"
    """How to share out what the bill has beyond measured usage: by spend, equally, or by `weights`."""
    weights: dict[Name, Annotated[Decimal, Field(gt=0, max_digits=20)]] = Field(default_factory=dict)
    """A weight for each team, for `spread: weights`."""


class ProjectCosts(Block):
    teams: Annotated[Names, AfterValidator(_usable_in_tags)] = ()
    """The teams to which costs are attributed."""
    costs: CostsConfig = Field(default_factory=CostsConfig)
    """How a warehouse's bill is attributed."""

    @model_validator(mode="after")
    def _weights_must_suit(self) -> Self:
        if bool(self.costs.weights) != (self.costs.spread == "weights"):
            raise refusal("spread: weights goes with weights: {TEAM: NUMBER}. Give both, or neither.", "costs")
        for team in (team for team in self.costs.weights if team not in self.teams):
            raise refusal(f"this is not among the teams. {nearest(team, self.teams)}", "costs", "weights", team)
        return self
