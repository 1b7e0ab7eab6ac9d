"""From a connector's `path` to its store."""

from pathlib import Path

from faucet_dagster.connectors.storage.local import LocalStore
from faucet_dagster.connectors.storage.options import StorageOptions
from faucet_dagster.connectors.storage.path import StorePath
from faucet_dagster.connectors.storage.store import Key
from faucet_dagster.connectors.storage.url import Url, is_url
from faucet_dagster.connectors.storage.web import WebStore
from faucet_dagster.connectors.web.address import is_web
from faucet_dagster.core.paths import expanded


def store_path(path: str, options: StorageOptions | None, folder: Path) -> StorePath:
    """A local path is relative to `folder`."""
    if not is_url(path):
        return StorePath(LocalStore(), Key((folder / expanded(path)).resolve()))
    if is_web(path):
        web = WebStore(path, options or StorageOptions())
        return StorePath(web, web.key)
    from faucet_dagster.connectors.storage.buckets import BucketStore
    from faucet_dagster.connectors.storage.sftp import SftpStore

    url = Url.parse(path)
    store = SftpStore if url.scheme == "sftp" else BucketStore
    return StorePath(store(url, options or StorageOptions()), url.key)
