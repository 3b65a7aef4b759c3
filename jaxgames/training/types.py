"""Names for the plain types that training passes around."""

from collections.abc import Sequence
from typing import Any

Metrics = dict[str, Any]  # numbers or None, and a name under "stage"
Recorded = tuple[Sequence[int], int | None]  # a game's actions, and Black's outcome if it is known
