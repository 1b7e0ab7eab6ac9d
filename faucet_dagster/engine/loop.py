"""The one loop that every row of every pipeline goes through.

types → suppress → transforms → MASK → quality → contract → drift → target
                                          └─────────┴─────────┴───→ quarantine
"""

from collections.abc import Iterable

from faucet_dagster.engine.delivery.quarantining import Quarantine
from faucet_dagster.engine.delivery.target import Target
from faucet_dagster.engine.judged import Judged
from faucet_dagster.engine.merge import null_keys
from faucet_dagster.engine.progress import Progress
from faucet_dagster.engine.slicing import outside_partition
from faucet_dagster.engine.stages import Stages
from faucet_dagster.engine.tombstones import judge_tombstones, split_tombstones
from faucet_dagster.guardrails.tally import Tally
from faucet_dagster.guardrails.types.stage import Records


def govern(
    pages: Iterable[Records], stages: Stages, tally: Tally, target: Target, quarantine: Quarantine, progress: Progress
) -> None:
    for read in pages:
        records = stages.suppress(read)
        rows, tombstones = split_tombstones(records.page, read.tombstones)
        transformed = stages.transforms.apply(rows)

        # Raw values end here.
        page = stages.masking.mask(transformed, stages.quality.judge_before_masking)
        set_aside = [stages.masking.mask_set_aside(rows) for rows in transformed.set_aside]

        verdicts = [
            *page.verdicts,
            *stages.quality.judge(page),
            *(stages.contract.judge(page) if stages.contract else ()),
            *stages.drift.judge(page),
            *null_keys(page, stages.key),
            *outside_partition(page, stages.slice),
        ]
        deletes = judge_tombstones(tombstones, stages)
        judged = [Judged(page, verdicts), *deletes.judged]
        unfinished = [*(Judged(each, each.verdicts) for each in set_aside), *deletes.unfinished]
        for each in (*judged, *unfinished):
            tally.add(each.page, each.verdicts, stages.key)

        target.write(judged, records)
        quarantine.write(judged, unfinished, records)
        progress.add(len(read), suppressed=len(read) - len(records), filtered=transformed.filtered + deletes.filtered)
