"""A real S3-compatible store, on loopback."""

import json

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from rota.testing.ports import free_port
from rota_local.child import Child, Command
from rota_services.host import programs

BUCKET, ACCESS_KEY, SECRET_KEY = "files", "tester", "the tester's secret"


class Seaweed(Child):
    def __init__(self, folder):
        folder.mkdir()
        super().__init__("seaweedfs", folder / "process.json", folder / "seaweedfs.log")
        self.folder = folder
        self._ports = {
            f"{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        self.url = f"http://127.0.0.1:{self._ports['s3.port']}"
        self._client = boto3.session.Session(ACCESS_KEY, SECRET_KEY).client(
            "s3",
            endpoint_url=self.url,
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    @property
    def env(self):
        given = {"BUCKET": BUCKET, "URL": self.url, "ACCESS_KEY": ACCESS_KEY}
        return {f"ROTA_S3__{k}": v for k, v in (given | {"SECRET_KEY": SECRET_KEY}).items()}

    def keys(self):
        return set(self.sizes())

    def sizes(self):
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=BUCKET, Prefix="rota/"
        )
        return {each["Key"]: each["Size"] for page in pages for each in page.get("Contents", ())}

    def command(self):
        credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "tester", "credentials": credentials, "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = self._ports | {
            "dir": ".",
            "ip": "127.0.0.1",
            "master.peers": "none",  # So it holds no election.
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 32,
            "volume.minFreeSpace": 0,
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
        }
        weed = programs.fetch("seaweedfs", ["seaweedfs 4.*"]) / "bin" / "weed"
        return Command([weed, "server", *(f"-{k}={v}" for k, v in options.items())], self.folder)

    def is_ready(self):
        try:
            if not self._client.list_buckets()["Buckets"]:
                self._client.create_bucket(Bucket=BUCKET)
            self._client.put_object(Bucket=BUCKET, Key="ready", Body=bytes(4096))
        except (BotoCoreError, ClientError):
            return False
        return True
