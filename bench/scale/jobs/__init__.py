"""A file for each family of jobs. A job does its work, and says how its result can be used."""

from bench.scale.jobs import (
    access,
    board,
    decisions,
    files,
    guests,
    history,
    items,
    notes,
    notices,
    runs,
    talk,
    teams,
    triggers,
)

_FAMILIES = (
    *(runs, history, talk, board, decisions, items, files),
    *(notes, triggers, notices, guests, teams, access),
)
JOBS = {name: job for family in _FAMILIES for name, job in family.JOBS.items()}
