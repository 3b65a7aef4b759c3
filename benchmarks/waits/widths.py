"""`env.step` without 64-bit types, which is JAX's default, beside the same with them."""

import jax

from benchmarks.rules import CASES, our_env_steps
from benchmarks.timing import print_row


def main(only: str) -> None:
    """Prints the moves a second at both widths, in each game of the table of rules."""
    print_row("Environment", "Games", "64 bits", "32 bits", "Slower by", is_header=True)
    for name, batch in {case.pgx: case.batch for case in CASES if only in (case.pgx or "")}.items():
        rates = []
        for is_wide in (True, False) if name else ():
            with jax.enable_x64(is_wide):
                moves, timing = our_env_steps(name, batch)
            rates.append(moves / timing.seconds)
        if rates:
            shown = (f"{rate / 1e6:.3g}M" for rate in rates)
            print_row(name, batch, *shown, f"{1 - rates[1] / rates[0]:.0%}")
