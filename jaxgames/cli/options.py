"""Options that several commands share."""

from typing import Annotated, Literal

from cyclopts import Parameter

Json = Annotated[bool, Parameter(name="--json", help="Print JSON, and nothing else.")]
Trust = Annotated[
    bool, Parameter(help="Import the game, network, agent or learner of your own that a run names.")
]
ChangedCode = Annotated[
    Literal["refuse", "continue", "restart"],
    Parameter(
        help="If you have edited code that earlier work ran: keep that work, or do it again."
    ),
]
