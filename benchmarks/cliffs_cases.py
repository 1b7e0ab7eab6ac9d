"""The cases of cliffs.py. Each says how it differs from the reference job, and what must come of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml
from payments import GUARDRAILS, KEY, PAYMENTS

WORDS = (  # noqa: SIM905
    "the customer called about a late parcel and asked us to refund shipping since nobody was home when driver came "
    "we promised to check with warehouse before Friday as invoice shows wrong address for second time this month"
).split()


@dataclass(frozen=True)
class Case:
    """The texts are DuckDB's SQL.

    `input` reads the view `payments`. Of its rows, the `bad` go to the DLQ, and the `gone` are filtered or replaced.
    `holds` is an aggregate that must be true of the view `landed`. `earlier` is loaded first, and is not timed.
    `blocks` replace the pipeline's own, while `rules` and `checks` are added to its own.
    """

    title: str
    rows: int
    input: str = "from payments"
    file: str = "payments.csv"
    rows_a_file: int | None = None
    earlier: str | None = None
    blocks: Mapping[str, Any] = field(default_factory=dict)
    rules: Sequence[Mapping[str, Any]] = ()
    checks: Sequence[Mapping[str, Any]] = ()
    bad: str = "payer is null"
    gone: str = "false"
    landed: str = "create view landed as from 'out/payments.parquet'"
    holds: str = "count(memo) = count(*)"

    def views(self, rows: int) -> str:
        return f"create view payments as {PAYMENTS.format(rows=rows)}; create view input as {self.input}"

    def pipeline(self) -> str:
        blocks = yaml.safe_load(f"  masking:\n    key: {KEY}\n{GUARDRAILS}")
        blocks["masking"]["rules"] += self.rules
        blocks["quality"]["checks"] += self.checks
        blocks["source"] = {"type": self.file.split(".")[1], "config": {"path": "in"}}
        blocks["sink"] = {"type": "parquet", "config": {"path": "out/payments.parquet"}}
        blocks["dlq"] = {"type": "jsonl", "config": {"path": "out/rejected.jsonl"}}
        return yaml.safe_dump({"pipeline": {name: each for name, each in {**blocks, **self.blocks}.items() if each}})


def further_checks(count: int) -> list[dict[str, Any]]:
    """Twenty kinds in turn, each time with other constants. All rows pass."""
    kinds = [
        kind
        for n in range(count // 20 + 1)
        for kind in (
            {"field": "id", "rule": {"gte": -n}},
            {"field": "id", "rule": {"lt": 10**10 + n}},
            {"field": "id", "rule": {"not_in": [-1 - n, -99]}},
            {"field": "total", "rule": {"lte": 5_000 + n}},
            {"field": "total", "rule": {"gt": -1 - n}},
            {"field": "total", "rule": {"ne": 9_999 + n}},
            {"field": "total", "rule": {"lt": 6_000 + n}, "when": "method = 'card'"},
            {"field": "paid_at", "rule": {"gte": f"{2000 + n}-01-01T00:00:00Z"}},
            {"field": "paid_at", "rule": {"within": f"{5_000 + n}w"}},
            {"field": "paid_at", "rule": {"lt": f"{2100 + n}-01-01T00:00:00Z"}},
            {"field": "method", "rule": {"in": ["card", "transfer", f"voucher {n}"]}},
            {"field": "method", "rule": {"ne": f"test {n}"}},
            {"field": "method", "rule": {"matches": f"^[a-z]{{2,{10 + n}}}$"}},
            {"field": "memo", "rule": {"min_length": 1 + n}},
            {"field": "memo", "rule": {"max_length": 200 + n}},
            {"field": "memo", "rule": {"matches": f"^invoice [0-9]{{1,{5 + n}}}, "}},
            {"field": ("id", "total", "paid_at", "method", "memo")[n % 5], "rule": "not_null"},
            {"field": "account", "rule": {"min_length": 10 + n}, "before_masking": True},
            {"rule": {"sql": f"total < {5_000 + n} or method = 'transfer'"}},
            {"rule": {"sql": f"year(paid_at) > {2000 + n} and length(memo) > length(method)"}},
        )
    ]
    return [{"name": f"check_{n}", "on_failure": "quarantine", **kind} for n, kind in enumerate(kinds[:count])]


def further_columns(count: int) -> str:
    """Integers, decimals, dates, words and booleans in turn, with one cell in ten empty."""
    kinds = ("N % 100000", "(N % 100000 * 0.01)::decimal(9, 2)", "date '2000-01-01' + (N % 9000)::int")
    kinds += ("concat('item ', N % 5000)", "N % 7 < 3")
    cells = (
        f"if(N // 11 % 10 = 0, null, {kinds[n % 5]})".replace("N", f"hash(id * {count} + {n})") for n in range(count)
    )
    return ", ".join(f"{cell} as c{n}" for n, cell in enumerate(cells))


def prose(words: int, seed: int) -> str:
    picked = (f"words[1 + (hash(id * 100 + {seed + n}) % {len(WORDS)})::int]" for n in range(words))
    return f"concat_ws(' ', {', '.join(picked)})"


# Every note is distinct and has numbers in it. One in five has something to mask.
NOTES = f"""
    select payments.* replace (concat(
        {prose(12, 0)}, ', order ', hash(id) % 10000000, ' of ', paid_at[:10], ' for ', total, '. ', {prose(12, 50)},
        case id % 30
            when 1 then concat(', write to person.', id, '@example.com')
            when 6 then ', card 4111 1111 1111 1111'
            when 11 then printf(', SSN %03d-%02d-%04d', 100 + id % 500, 1 + id % 99, 1 + id % 9999)
            when 16 then printf(', call +1 202 555 %04d', id % 10000)
            when 21 then printf(', from 198.51.%d.%d', id % 251, id % 241)
            when 26 then ', pay to DE89 3704 0044 0532 0130 00'
        end, '.') as memo)
    from payments, (select {WORDS} as words)
"""
NESTED = """
    select *,
        {name: concat('Person ', id), contact: {email: concat('person.', id, '@example.com'),
            phone: printf('+1 202 555 %04d', id % 10000)}, tier: id % 4} as customer,
        [{sku: concat('S', hash(id + n) % 9000), quantity: 1 + n, recipient: concat('Person ', hash(id + n) % 1000000)}
            for n in range(1 + id % 3)] as items
    from payments
"""
# The keys come in no order. Row 50 of each hundred has the key of the row at half its place.
KEYS = """
    select * replace (if(id % 100 = 50, id // 200 * 100 + 2 + id // 100 % 2, id) * 2654435761 % 4294967296 as id)
    from payments
"""
PLACE = "(epoch(paid_at::timestamptz) - 1700000000)::bigint"
IS_REPEAT = f"{PLACE} % 100 = 50"

CASES = {
    "reference": Case("The reference job", 5_000_000),
    "bad": Case(
        "Half the rows bad",
        3_000_000,
        input="""select * replace (
            if(id % 6 = 0, null, payer) as payer, if(id % 6 = 2, 'cheque', method) as method,
            if(id % 6 = 4, 'unknown', paid_at) as paid_at) from payments""",
        bad="id % 2 = 0",
    ),
    "checks": Case("100 checks", 3_000_000, checks=further_checks(98)),
    "columns": Case(
        "1,000 columns, 993 of them inferred",
        50_000,
        input=f"select *, {further_columns(993)} from payments",
        holds="typeof(max(c990)) = 'BIGINT' and typeof(max(c992)) = 'DATE'",
    ),
    "jsonl": Case(
        "JSON Lines in and out",
        2_000_000,
        file="payments.jsonl",
        blocks={"sink": {"type": "jsonl", "config": {"path": "out/payments.jsonl"}}},
        landed="create view landed as from 'out/payments.jsonl'",
    ),
    "nested": Case(
        "Masking inside nested values",
        1_000_000,
        input=NESTED,
        file="payments.jsonl",
        rules=[
            {"field": "customer.name", "action": "redact"},
            {"field": "customer.contact.email", "action": "hash"},
            {"field": "customer.contact.phone", "action": "partial"},
            {"field": "items.recipient", "action": "tokenize"},
        ],
        holds="""bool_and(customer.name = '***' and length(customer.contact.email) = 64
            and customer.contact.phone like '*%' and items[-1].recipient similar to '[0-9a-f]{16}')""",
    ),
    "detectors": Case(
        "Six detectors over free text",
        1_500_000,
        input=NOTES,
        rules=[{"detect": ["email", "card", "ssn", "phone", "ipv4", "iban"], "action": "redact"}],
        holds="bool_and(ends_with(memo, ' ***.') = (id % 5 = 1))",
    ),
    "unique": Case(
        "`unique` over 20 million keys",
        20_500_000,
        input=KEYS,
        checks=[{"field": "id", "rule": "unique", "on_failure": "quarantine"}],
        bad=f"payer is null or {IS_REPEAT}",
    ),
    "merge": Case(
        "`merge` of 20 million keys into DuckDB, a tenth of them there",
        20_500_000,
        input=KEYS,
        earlier="from input where id % 10 = 1 and payer is not null",
        blocks={
            "sink": {
                "type": "duckdb",
                "config": {"path": "out/bank.duckdb", "table": "payments", "write_mode": "merge", "key": ["id"]},
            }
        },
        gone=f"not ({IS_REPEAT}) and id in (select id from input where {IS_REPEAT})",
        landed="attach 'out/bank.duckdb' (read_only); create view landed as from bank.payments",
    ),
    "sql": Case(
        "SQL transforms",
        3_000_000,
        blocks={
            "transforms": [
                {"filter": "total >= 50 or id < 100"},
                {"derive": {"cents": "(total * 100)::bigint", "invoice": "regexp_extract(memo, '[0-9]+')"}},
                {"sql": "select * replace (upper(memo) as memo), if(total > 1000, 'high', 'low') as band from page"},
            ]
        },
        bad="payer is null and (total >= 50 or id < 100)",
        gone="total < 50 and id >= 100",
        holds="bool_and(cents = total * 100 and memo = concat('INVOICE ', invoice, ', PAID IN FULL') and band <> '')",
    ),
    "inference": Case(
        "A first run with no contract",
        3_000_000,
        blocks={"contract": None},
        holds="typeof(max(total)) = 'DECIMAL(38,2)' and typeof(max(paid_at)) = 'TIMESTAMP WITH TIME ZONE'",
    ),
    "files": Case("10,000 files of 100 rows", 1_000_000, rows_a_file=100),
}
