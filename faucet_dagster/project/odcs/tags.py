"""A property's classification and tags, as ours."""

from faucet_dagster.core.names import FieldPath, dotted, fold, words
from faucet_dagster.project.odcs.checks import Checks
from faucet_dagster.project.odcs.entries import listed, text
from faucet_dagster.project.settings.setting import Setting

_PERSONAL = {"pii", "personal", "phi", "pci", "sensitive", "restricted", "confidential"}


def is_personal(tag: str) -> bool:
    said = words(tag)
    return not _PERSONAL.isdisjoint(said) and {"no", "non", "not", "false"}.isdisjoint(said)


def tags_of(prop: Setting, checks: Checks, path: FieldPath, *, is_masked: bool) -> list[Setting]:
    """Tags are free-form, so under a policy only those count that it knows, or that speak of a person.

    The classification always counts: one that the policy lacks denies every reader, and `validate` refuses it.
    """
    policy = checks.context.policy_tags
    spelling = {fold(tag): tag for tag in policy or ()}
    classification = prop.get("classification")
    tags: dict[str, Setting] = {}
    for written in (*listed(prop.get("tags")), *([classification] if classification else [])):
        tag = text(written)
        if not tag:
            continue
        if written is classification or is_personal(tag):
            tag = fold(tag)
        elif policy is not None and fold(tag) not in spelling:
            checks.shortfall.add(written, f"the tag '{tag}' is not among policy.tags, so it limits nobody.")
            continue
        tags.setdefault(fold(tag), written.holding(spelling.get(fold(tag), tag)))
    personal = next((each for each in tags.values() if is_personal(each.value)), None)
    if personal and not (is_masked or checks.context.is_declassified(path)):
        cure = "Give it a masking rule, or a declassify."
        checks.shortfall.add(personal, f"'{dotted(path)}' is classed as {personal.value}, and is not masked. {cure}")
    return list(tags.values())
