"""A plan for people: as text for a terminal, or as Markdown for a pull request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from faucet_dagster.adoption.plan.result import Area, CheckChange, Count, Outcome, Plan
from faucet_dagster.core.markdown import verbatim
from faucet_dagster.engine.report import RowCounts
from faucet_dagster.guardrails.quality.config import RUN_RULES
from faucet_dagster.impact.decisions import Verdict

MAX_ROWS_SHOWN = 40
"""Of each table in Markdown, as a comment on a pull request has a limit."""

_ENDINGS = {
    Outcome.SUCCEEDS: "The next run would succeed.",
    Outcome.REFUSED: "The next run would be refused:",
    Outcome.ABORTS: "The next run would abort:",
    Outcome.FAILS: "The next run would fail:",
    Outcome.UNKNOWN: "Whether the next run would succeed is not known.",
}


class _Untrusted(str):
    """Text that may come from a file or with the data, and must never be read as markup."""

    __slots__ = ()


_Line = Sequence[str]


@dataclass(frozen=True)
class _Section:
    title: str
    header: _Line = ()
    rows: Sequence[_Line] = ()
    notes: Sequence[_Line] = ()


def format_plan(plan: Plan, *, markdown: bool = False) -> str:
    """A plan as `plan` prints it: text for a terminal, or Markdown for a pull request."""
    return _as_markdown(plan) if markdown else _as_text(plan)


def _as_text(plan: Plan) -> str:
    lines = [" ".join(_headline(plan))]
    for section in _sections(plan):
        table = [section.header, *section.rows] if section.rows else []
        widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
        lines += ["", section.title]
        lines += ("  " + "  ".join(map(str.ljust, map(_one_line, row), widths)).rstrip() for row in table)
        lines += ("  " + " ".join(map(_one_line, filter(None, note))) for note in section.notes)
    return "\n".join(lines)


def _as_markdown(plan: Plan) -> str:
    blocks = [f"### {_marked(_headline(plan))}"]
    for section in _sections(plan):
        blocks.append(f"**{section.title}**")
        if section.rows:
            rows = (section.header, ["---"] * len(section.header), *section.rows[:MAX_ROWS_SHOWN])
            cells = ((_marked([cell]).replace("|", "\\|") for cell in row) for row in rows)
            blocks.append("\n".join(f"| {' | '.join(row)} |" for row in cells))
        if more := len(section.rows[MAX_ROWS_SHOWN:]):
            blocks.append(f"And {more:,} more, which `--json` lists.")
        blocks += map(_marked, section.notes)
    return "\n\n".join(blocks)


def _marked(line: _Line) -> str:
    return " ".join(verbatim(part) if isinstance(part, _Untrusted) else part for part in line if part)


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())


def _headline(plan: Plan) -> _Line:
    is_same = not plan.changes and all(check.change == "same" for check in plan.checks)
    verdict = "BREAKING" if plan.breaking else "no change" if is_same else "no breaking change"
    doubt = ", as far as could be checked" if plan.gaps and not plan.breaking else ""
    doubt += ", but the input has drifted" if not (plan.breaking or all(each.safe for each in plan.drift)) else ""
    if plan.against is None:
        return _Untrusted(plan.pipeline), f"is new, with nothing to compare it with: {verdict}{doubt}"
    against = _Untrusted(plan.against) if plan.same_rows else plan.against
    return _Untrusted(plan.pipeline), "against", against, f"- {verdict}{doubt}"


def _sections(plan: Plan) -> Iterator[_Section]:
    for area in Area:
        changes = sorted((each for each in plan.changes if each.area is area), key=lambda each: not each.breaking)
        rows = [(c.kind, _Untrusted(c.subject), _Untrusted(c.detail), "BREAKING" * c.breaking) for c in changes]
        if rows:
            yield _Section(area.capitalize(), ("change", "of", "detail", ""), rows)
    if plan.checks or plan.judged:
        yield _checks(plan)
    if any(change.alters for change in plan.changes):
        yield _consumers(plan)
    if plan.drift:
        drift = [("safe" if each.safe else "unsafe", _Untrusted(each)) for each in plan.drift]
        yield _Section("Drift", ("is", "in the input"), drift)
    yield _Section("Next run", notes=[(_ENDINGS[plan.next_run.outcome], _Untrusted(plan.next_run.error or ""))])
    if plan.gaps:
        yield _Section("Not checked", notes=[(_Untrusted(gap),) for gap in plan.gaps])


def _checks(plan: Plan) -> _Section:
    """Those that are as they were, and that no row fails, are only counted."""
    shown = [c for c in plan.checks if c.change != "same" or any(n and n.failed for n in (c.before, c.after))]
    shown.sort(key=lambda check: not (check.after and check.after.failed))
    rows = [(_Untrusted(c.name), c.change, c.on_failure, _failing(c, c.before), _failing(c, c.after)) for c in shown]
    notes = []
    if quiet := len(plan.checks) - len(shown):
        notes.append(f"Checks that are unchanged{', and that no row fails' if plan.judged else ''}: {quiet:,}.")
    if plan.rows_before or plan.rows_after:
        notes.append(f"Rows before: {_rows(plan.rows_before)}. Now: {_rows(plan.rows_after)}.")
    if plan.judged:
        before = "" if plan.against is None else ", and so is before" if plan.same_rows else ". Before is the last run"
        notes.append(f"Now is a dry run on {plan.judged}{before}.")
    header = ("check", "change", "on failure", "failing before", "failing now")
    return _Section("Checks", header, rows, [(note,) for note in notes])


def _failing(check: CheckChange, count: Count | None) -> str:
    if count is None:
        return "-"
    if check.rule in RUN_RULES:
        return "the run" if count.failed else "no"
    return f"{count.failed:,} of {count.evaluated:,}"


def _rows(rows: RowCounts | None) -> str:
    if rows is None:
        return "no count"
    return ", ".join(f"{count:,} {name}" for name, count in vars(rows).items() if count or name in ("read", "written"))


def _consumers(plan: Plan) -> _Section:
    rows = []
    for each in plan.reached:
        is_proven = each.decision is Verdict.BLOCK
        why = " → ".join(each.path) if is_proven else f"{each.field}: {each.reason}"
        rows.append(("breaks" if is_proven else "INCOMPLETE", _Untrusted(each.consumer), _Untrusted(why)))
    notes = []
    if any(each.decision is Verdict.INCOMPLETE for each in plan.consumers):
        notes.append("INCOMPLETE is not safe: lineage cannot rule that consumer out.")
    if safe := {each.consumer for each in plan.consumers} - {each.consumer for each in plan.reached}:
        notes.append(f"Datasets downstream that read none of what changes: {len(safe):,}.")
    if not plan.consumers:
        notes.append("Lineage knows of no dataset downstream.")
    return _Section("Consumers", ("verdict", "consumer", "by way of"), rows, [(note,) for note in notes])
