"""The web console. `docs/architecture.md` says how to add a page."""
