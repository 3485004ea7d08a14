"""What is wrong with a team, and where."""

Location = tuple[str | int, ...]


class LineMistake(ValueError):
    """A mistake on a known line of a team file."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class FieldMistake(ValueError):
    """A mistake in the field that `location` leads to, such as ("tasks", 2, "owner")."""

    def __init__(self, location: Location, message: str) -> None:
        super().__init__(message)
        self.location = location
