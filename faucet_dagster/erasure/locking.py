"""Changes a store while its pipelines wait, and leaves their state so that their next run goes on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.engine.commit import Commits
from faucet_dagster.engine.increments.bookmark import FilesBookmark
from faucet_dagster.engine.job import Job
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.jobs import sinks_job


@contextmanager
def pipelines_locked(pipelines: Sequence[Pipeline], *, fences: bool = False) -> Iterator[list[tuple[Job, Commits]]]:
    """Holds the locks of those pipelines. What a dead run left staged is published or removed first.

    If it `fences`, a run that is under way on another machine, with an older list of erased people, cannot commit.
    """
    with ExitStack() as stack:
        jobs = [sinks_job(each) for each in sorted(pipelines, key=lambda each: each.name)]
        held = [(job, stack.enter_context(Commits.of(job))) for job in jobs]
        # Partitions come first. The whole pipeline's lock keeps them all from running.
        held[:0] = [each for pipeline in pipelines for each in _partitions(pipeline)]
        for _, commits in held:
            if fences and commits.state.commit:
                commits.record(commits.state)
        yield held


def _partitions(pipeline: Pipeline) -> Iterator[tuple[Job, Commits]]:
    """The partitions that have committed, each under its lock in turn."""
    for partition in pipeline.partitions(under_way=True):
        job = sinks_job(partition)
        if Commits(job).state.commit or job.store.journal():
            job = replace(job, store=job.store.inside_the_gate())
            with Commits.of(job) as commits:
                if commits.state.commit:
                    yield job, commits


def bookmark_updater(pipelines: Sequence[Pipeline]) -> Callable[[StoredFile, StoredFile], None]:
    """A pipeline with `only_new_files` that has loaded a file must not take its next version for a new one."""

    def update(old: StoredFile, new: StoredFile) -> None:
        dataset = Dataset.of_file(old.path) if isinstance(old.path, Path) else old.path.dataset
        readers = (each for each in pipelines if getattr(each.config.source.config, "only_new_files", False))
        with pipelines_locked([each for each in readers if each.ends().source.reads(dataset)]) as held:
            for _, commits in held:
                if isinstance(bookmark := commits.state.bookmark, FilesBookmark):
                    updated = _with_new_version(bookmark, old.digest(), new.digest())
                    commits.record(commits.state.model_copy(update={"bookmark": updated}))

    return update


def _with_new_version(bookmark: FilesBookmark, old: str, new: str) -> FilesBookmark:
    known = (*bookmark.files.values(), *(each for some in bookmark.earlier.values() for each in some))
    rewritten = tuple(each.model_copy(update={"content": new}) for each in known if each.whole and each.content == old)
    return bookmark.model_copy(update={"earlier": bookmark.earlier | ({new[:32]: rewritten[:1]} if rewritten else {})})
