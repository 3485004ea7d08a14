"""The S3 bucket. Never call it inside an action: no transaction may wait on it."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rota_services.errors import Conflict, NotFound, Unavailable
from rota_services.files.s3_settings import S3Settings
from rota_services.phrases import cause_of
from rota_services.settings import settings

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client


class BucketTrouble(Unavailable):
    """Its client has tried again already, and waiting may not help."""


def is_set() -> bool:
    return settings().s3 is not None


def put(object_id: str, data: bytes) -> None:
    with _reaching(object_id) as (client, bucket, key):
        client.put_object(Bucket=bucket, Key=key, Body=data)


def get(object_id: str) -> bytes:
    with _reaching(object_id) as (client, bucket, key):
        try:
            return client.get_object(Bucket=bucket, Key=key)["Body"].read()
        except client.exceptions.NoSuchKey:
            raise NotFound(f"A stored file's object, {key}, is not in {bucket}.") from None


def delete(object_id: str) -> None:
    """One that is not there is no error."""
    with _reaching(object_id) as (client, bucket, key):
        client.delete_object(Bucket=bucket, Key=key)


@contextmanager
def _reaching(object_id: str) -> Iterator[tuple["S3Client", str, str]]:
    if (s3 := settings().s3) is None:
        raise Conflict("Stored files are in S3, and this process has no ROTA_S3__BUCKET. Set it.")
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield _client(s3), s3.bucket, s3.prefix + object_id
    except (BotoCoreError, ClientError) as error:
        cause = cause_of(error)
        raise BucketTrouble(f"S3 cannot be used ({cause}). Check the s3 settings.") from None


@functools.cache
def _client(s3: S3Settings) -> "S3Client":
    from boto3.session import Session
    from botocore.config import Config

    config = Config(
        connect_timeout=3,
        read_timeout=20,
        retries={"mode": "standard", "total_max_attempts": 3},
        max_pool_connections=64,
        # Not every compatible store takes the SDK's trailing checksums.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    session = Session(
        aws_access_key_id=s3.access_key.get_secret_value() if s3.access_key else None,
        aws_secret_access_key=s3.secret_key.get_secret_value() if s3.secret_key else None,
        region_name=s3.region,
    )
    client: S3Client = session.client("s3", endpoint_url=s3.url, config=config)
    return client
