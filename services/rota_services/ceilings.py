"""The most that may be asked for. Cheap to import, so the command can refuse at once."""

LARGEST_BODY = 16 * 2**20
MOST_UPLOADED = LARGEST_BODY * 3 // 4 - 2**20  # In base64, it leaves room for the rest of a body.
MOST_DOLLARS = 10**9
MOST_TOKENS = 10**15
MOST_TIMEOUT_DAYS = 366
LONGEST_TASK_SECONDS = 86_400
LONGEST_RETENTION_DAYS = 36_500
