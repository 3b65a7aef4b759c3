"""Options that several commands share."""

from typing import Annotated, Literal

from cyclopts import Parameter

Json = Annotated[bool, Parameter(name="--json", help="Print JSON, and nothing else.")]
Trust = Annotated[
    bool,
    Parameter(help="Import the code, and start the programs, that a run's stored config names."),
]
ChangedCode = Annotated[
    Literal["refuse", "continue", "restart"],
    Parameter(
        help="If earlier work's code, models or records have changed: keep it, or do it again."
    ),
]
Browser = Annotated[bool, Parameter(help="Use a page in this machine's web browser.")]
Port = Annotated[int, Parameter(help="That page's, on the loopback address. 0 takes a free one.")]
