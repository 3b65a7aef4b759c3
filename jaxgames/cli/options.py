"""Options that several commands share."""

from typing import Annotated

from cyclopts import Parameter

Json = Annotated[bool, Parameter(name="--json", help="Print JSON, and nothing else.")]
Trust = Annotated[
    bool, Parameter(help="Import the game, network, agent or learner of your own that a run names.")
]
