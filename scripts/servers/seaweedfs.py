"""S3, with one bucket. The bucket and the access key are both `faucet`, and the secret key is the password."""

import json
import os
import shutil
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from scripts.servers import conda
from scripts.servers.server import Server, ServiceError, free_ports, state_folder

_INSTALLED = state_folder("seaweedfs")
_OTHER_PORTS = [
    *(f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")),
    "s3.port.grpc",
]


class SeaweedFS(Server):
    name = "s3"

    def _install(self) -> None:
        if not _weed():
            conda.fetch("seaweedfs", _INSTALLED)
        if not _weed():
            raise ServiceError("seaweedfs is not installed. Put weed on the path, or micromamba to fetch it.")

    def _initialize(self) -> None:
        self.data.mkdir()
        keys = [{"accessKey": "faucet", "secretKey": self.password}]
        identity = {"name": "faucet", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        self.data.with_name("s3.json").write_text(json.dumps({"identities": [identity]}))
        names = ["port", *_OTHER_PORTS]
        self._save_settings(self._settings() | dict(zip(names, free_ports(len(names)), strict=True)))

    def _command(self) -> list[str]:
        ports = [f"-{name}={self._settings()[name]}" for name in _OTHER_PORTS]
        sockets = [f"-{part}.localSocket={self.data.with_name(part)}.sock" for part in ("filer", "s3")]
        s3 = ["-s3", f"-s3.port={self.port}", "-s3.port.iceberg=0", f"-s3.config={self.data.with_name('s3.json')}"]
        sizes = ["-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=0"]
        alone = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-master.telemetry=false"]
        return [_weed(), "server", f"-dir={self.data}", *alone, *ports, *sockets, *s3, *sizes]

    def _is_ready(self) -> bool:
        """A file that is put through the filer makes the bucket, and proves that there is a volume to write to."""
        try:
            with closing(HTTPConnection("127.0.0.1", int(self._settings()["filer.port"]), timeout=5)) as filer:
                filer.request("PUT", "/buckets/faucet/ready", b"ready")
                return filer.getresponse().status < 300 and super()._is_ready()
        except (OSError, HTTPException):
            return False


def _weed() -> str:
    """The program's path, or nothing if it is missing."""
    return shutil.which("weed", path=os.pathsep.join([os.environ["PATH"], str(_INSTALLED / "bin")])) or ""
