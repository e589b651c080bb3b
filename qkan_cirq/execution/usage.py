"""The count of executions and shots."""

import attrs


@attrs.frozen
class Usage:
    """Circuit executions, and their total shots."""

    executions: int = 0
    shots: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(self.executions + other.executions, self.shots + other.shots)

    def __sub__(self, other: Usage) -> Usage:
        return Usage(self.executions - other.executions, self.shots - other.shots)
