"""The reference job's input and its six guardrails, which several benchmarks share."""

KEY = "a-key-for-the-benchmark"
# It goes on from a `masking:` block that has its key.
GUARDRAILS = """\
    rules: [{ field: payer, action: hash }, { field: account, action: redact }]
  quality:
    checks:
      - { field: payer, rule: not_null, on_failure: quarantine }
      - { field: total, rule: { gte: 0 }, on_failure: abort }
  contract:
    version: 1
    on_breach: quarantine
    fields:
      - { name: id, type: integer, required: true }
      - { name: total, type: "decimal(9,2)" }
      - { name: paid_at, type: timestamptz }
      - { name: method, type: string, enum: [card, transfer] }
      - { name: memo, type: string }
  drift: { on_drift: quarantine }
  lineage: { namespace: benchmark }
  sla: { min_rows_per_run: 1 }
"""
# DuckDB's query for the payments. One row in a hundred has no payer.
PAYMENTS = """
    select n as id, if(n % 100 = 0, null, concat('payer.', n, '@example.org')) as payer,
        concat('NO', 1000000000000 + hash(n) % 999999999) as account, (hash(n) % 500000 * 0.01)::decimal(9, 2) as total,
        strftime(make_timestamp((1700000000 + n) * 1000000), '%Y-%m-%dT%XZ') as paid_at,
        if(n % 3 = 0, 'transfer', 'card') as method, concat('invoice ', hash(n) % 50000, ', paid in full') as memo
    from range({rows}) numbers(n)
"""
