"""SQL conditions on `triggers`, shared by the duties and by the heartbeat that wakes them."""

IS_WATCHING = """triggers.machine IS NOT NULL AND triggers.enabled
    AND (SELECT disbanded_at IS NULL FROM teams WHERE teams.id = triggers.team_id)"""
CAN_RESUME = """triggers.suspended
    AND NOT (SELECT stopped FROM threads WHERE threads.id = triggers.thread_id)"""
