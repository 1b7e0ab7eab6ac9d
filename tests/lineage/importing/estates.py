"""Asks a folder's column graph."""

from faucet_dagster.impact.assessment import decide_impact
from faucet_dagster.lineage.graph.archive import current_evidence
from faucet_dagster.lineage.importing.files import evidence_in
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.tracing import add_evidence


def imported(folder, *paths):
    estate = Estate.around(folder)
    earlier = [each for each in current_evidence(estate.ledger) if not each.is_empty]
    return add_evidence(estate, evidence_in(paths, folder, None, earlier))


def verdicts(folder, field):
    return {each.consumer: each.decision.value for each in decide_impact(Estate.around(folder), [field]).decisions}


def reason(folder, field, consumer):
    return next(
        each.reason for each in decide_impact(Estate.around(folder), [field]).decisions if each.consumer == consumer
    )


def node(folder, name):
    graph = Estate.around(folder).graph()
    return graph.nodes[graph.dataset(name)]
