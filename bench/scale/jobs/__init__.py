"""A file for each family of jobs. A job does its work, and says how its result can be used."""

from bench.scale.jobs import (
    access,
    board,
    checks,
    coding,
    decisions,
    documents,
    files,
    folders,
    guests,
    history,
    items,
    live,
    manager,
    models,
    notes,
    notices,
    repositories,
    runs,
    talk,
    teams,
    tool_servers,
    triggers,
    watching,
    web,
)

_FAMILIES = (
    *(runs, models, live, history, talk, manager, board, decisions, items, repositories),
    *(folders, coding, tool_servers, web, documents, files),
    *(notes, triggers, checks, notices, guests, teams, access, watching),
)
JOBS = {name: job for family in _FAMILIES for name, job in family.JOBS.items()}
