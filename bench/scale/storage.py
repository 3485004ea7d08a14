"""What a job stores, in every installation's database and bucket."""

from bench.scale.stage import Stage
from rota.testing import Cluster
from rota_services.db.rows import metadata

_UPKEEP = ("nodes", "metrics")  # Written all the time, whatever the job.


class Storage:
    """Counts from when it is made."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._since = {it: it.sql("SELECT txid_current()")[0][0] for it in stage.installations}
        self._old_objects = self._objects()

    def new_bytes(self) -> int:
        rows = (_row_bytes(it, self._since.get(it, 0)) for it in self._stage.installations)
        objects = (size for key, size in self._objects().items() if key not in self._old_objects)
        return sum(rows) + sum(objects)

    def _objects(self) -> dict[str, int]:
        return {key: size for it in self._stage.buckets for key, size in it.sizes().items()}


def _row_bytes(cluster: Cluster, since: int) -> int:
    """Of the rows written after that transaction, uncompressed: the test text repeats itself."""
    sums = (
        f"SELECT sum(length(CAST(t AS text))) AS n FROM {name} t "
        f"WHERE CAST(CAST(xmin AS text) AS bigint) > {since}"
        for name in metadata.tables
        if name not in _UPKEEP
    )
    ((total,),) = cluster.sql(f"SELECT sum(n) FROM ({' UNION ALL '.join(sums)}) AS sizes")
    return int(total or 0)
