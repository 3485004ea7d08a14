"""How long any stream of events may be silent, and how long it waits for its reader."""

KEEP_ALIVE_SECONDS = 15
SLOW_READER_SECONDS = 30
