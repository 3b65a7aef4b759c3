"""How often `final_score` names GNU Go's winner, at the end of real games of Go."""

import io
import itertools
import subprocess
from pathlib import Path

import cyclopts
from rich.console import Console
from rich.progress import track

import jaxgames
from benchmarks.timing import print_row
from experiments.engines import GNUGO

_QUESTIONS = ["final_score", "final_status_list dead", "final_status_list seki"]


def main(records: Path, endings: int = 500, skip: int = 0) -> None:
    """Compare on the first so many games of `records` that end in two passes, after `skip` more."""
    game, scripts = jaxgames.make("go"), []
    ended = (
        record
        for record in jaxgames.records(records)
        if not record.error and [move.action for move in record.moves[-2:]] == [81, 81]
    )
    for record in itertools.islice(ended, skip, skip + endings):
        plays = [f"play {'bw'[move.colour]} {game.move_name(move.action)}" for move in record.moves]
        scripts.append(["boardsize 9", "clear_board", f"komi {record.komi}", *plays, *_QUESTIONS])
    winners = scores = dead = seki = with_seki = 0
    for script in track(scripts, "endings", console=Console(stderr=True)):
        jaxgames.serve_gtp(
            game.replace(ko="simple"), jaxgames.agent("random"), script, output := io.StringIO()
        )
        ours, theirs = _answers(output.getvalue()), _answers(_ask_gnu_go(script))
        winners += _winner(ours[0]) == _winner(theirs[0])
        scores += ours[0] == theirs[0]
        dead += ours[1] == theirs[1]
        if ours[2] or theirs[2]:
            with_seki += 1
            seki += ours[2] == theirs[2]
    print_row(
        "Endings",
        "Same winner",
        "Same score",
        "Same dead stones",
        "Same stones in seki",
        is_header=True,
    )
    shares = (f"{count / len(scripts):.1%}" for count in (winners, scores, dead))
    print_row(len(scripts), *shares, f"{seki} of {with_seki}")


def _ask_gnu_go(script: list[str]) -> str:
    command = jaxgames.agent(GNUGO.removesuffix(" --positional-superko")).words
    return subprocess.check_output(command, input="\n".join([*script, ""]), text=True)


def _answers(output: str) -> list[set[str]]:
    responses = output.strip().split("\n\n")[-len(_QUESTIONS) :]
    return [{word.removesuffix(".0") for word in each.split()[1:]} for each in responses]


def _winner(score: set[str]) -> str:
    return "".join(score)[0]


if __name__ == "__main__":
    cyclopts.run(main)
