"""Chooses how a run reads its source."""

import secrets

from faucet_dagster.connectors.increments import FileSetSource, OrderedSource
from faucet_dagster.connectors.once import OnceSource
from faucet_dagster.connectors.positions import PositionedSource
from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.names import fold
from faucet_dagster.engine.increments.bookmark import Bookmark, CursorBookmark, FilesBookmark, PositionBookmark
from faucet_dagster.engine.increments.feed import Feed
from faucet_dagster.engine.increments.increment import Everything, Increment
from faucet_dagster.engine.job import Job

_MADE_WITH = {"files": "only_new_files", "position": "a source that has positions of its own"}


def feed_of(job: Job, run_id: str, bookmark: Bookmark | None) -> Feed:
    source = job.ends.source
    blocks = isinstance(source, OrderedSource) and any(source.blocks(sink.dataset) for sink in job.ends.sinks.values())
    typed_over = source.typed_over if isinstance(source, OnceSource) else None
    return Feed(_increment(job, bookmark), run_id, job.limit, blocks=blocks, typed_over=typed_over)


def _increment(job: Job, bookmark: Bookmark | None) -> Increment:
    source, config = job.ends.source, job.config.source.config
    merges = job.config.sink.config.write_mode is WriteMode.MERGE
    if not config.is_incremental:
        return Everything(source)
    from faucet_dagster.engine.increments.cursor import NewRows
    from faucet_dagster.engine.increments.cursor_values import CursorColumn
    from faucet_dagster.engine.increments.files import NewFiles
    from faucet_dagster.engine.increments.positions import NewPositions

    if isinstance(source, PositionedSource) and isinstance(bookmark, PositionBookmark | None):
        return NewPositions(source, bookmark)
    if config.cursor is None and isinstance(source, FileSetSource) and isinstance(bookmark, FilesBookmark | None):
        return NewFiles(source, bookmark, merges=merges)
    is_its_own = bookmark is None or (bookmark.kind == "cursor" and fold(bookmark.column) == fold(config.cursor or ""))
    if config.cursor and is_its_own and isinstance(bookmark, CursorBookmark | None):
        field = job.config.contract.field(config.cursor) if job.config.contract else None
        column = CursorColumn(config.cursor, field.type if field else None)
        early = bool(job.limit or job.checkpoint_every)
        bookmark = _for_table(bookmark or CursorBookmark(column=column.name, salt=secrets.token_hex(16)), job)
        return NewRows(source, config, column, bookmark, job.config.masking, merges=merges, may_stop_early=early)
    assert bookmark is not None
    was = f"the cursor '{bookmark.column}'" if isinstance(bookmark, CursorBookmark) else _MADE_WITH[bookmark.kind]
    raise ConfigError(
        f"the bookmark was made with {was}, and says nothing of what is new now. Restore that, or run once with "
        "--full-refresh.",
        at=("source", "config"),
    )


def _for_table(bookmark: CursorBookmark, job: Job) -> CursorBookmark:
    """A query, a path and an address may all change while the rows stay the same, so only `table` is compared."""
    table: str | None = getattr(job.written.source.config, "table", None)
    if table and bookmark.table:
        steps = (reversed(fold(name).replace('"', "").split(".")) for name in (table, bookmark.table))
        if any(new != old for new, old in zip(*steps, strict=False)):
            raise ConfigError(
                f"the bookmark was made with the table '{bookmark.table}', and would skip rows of this one. Run once "
                "with --full-refresh. If it was only renamed, read it once by a `query`, which keeps the bookmark.",
                at=("source", "config", "table"),
            )
    return bookmark.model_copy(update={"table": table})
