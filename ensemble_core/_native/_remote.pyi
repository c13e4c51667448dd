from typing import Any

from ._shard import Shard, Shards

class RemoteShards(Shards):
    def __init__(
        self, calls: Any, n_rows: int, weight: float, n_outputs: int, bins: Any
    ) -> None: ...

class ShardServer:
    shard: Shard
    def __init__(self, shard: Shards) -> None: ...
