"""Callbacks: one logs each iteration to a database, and one stops the run once it is good."""

import contextlib
import sqlite3
from pathlib import Path

import cyclopts

import jaxgames
from experiments.examples.sizes import FULL, SMALLEST


def main(*, smallest: bool = False, out: Path = Path("runs/examples")):
    """Train until the score against random play reaches a goal, and print the log."""
    config, goal = (SMALLEST, 0.0) if smallest else (FULL, 0.85)
    out.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(out / "callback.sqlite")) as database:
        database.execute("CREATE TABLE IF NOT EXISTS log (iteration PRIMARY KEY, loss, score)")

        def log(iteration, metrics, model):  # or wandb.log(metrics, step=iteration)
            row = iteration, metrics["loss"], metrics["score"]
            database.execute("REPLACE INTO log VALUES (?, ?, ?)", row)
            database.commit()

        def is_good_enough(iteration, metrics, model):
            return metrics["score"] >= goal

        overrides = {"iterations": 100, "evaluation": {"every": 1, "games": 200}}
        run = jaxgames.train(
            config, overrides, out=out / "callback", callbacks=[log, is_good_enough]
        )
        print("iteration   loss  score")
        for iteration, loss, score in database.execute("SELECT * FROM log ORDER BY iteration"):
            print(f"{iteration:9}  {loss:.3f}  {score:5.0%}")
    print(f"Stopped after {len(run.metrics)} of 100 iterations.")


if __name__ == "__main__":
    cyclopts.run(main)
