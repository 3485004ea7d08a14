"""The `teams.*` JSON-RPC surface, on `POST /rpc` and `/ws`. See docs/reference/rpc.md."""
