"""A GTP engine for tic-tac-toe that misbehaves as its first argument says."""

import subprocess
import sys
import time
from pathlib import Path

habit, free = sys.argv[1], []
if habit == "hang":  # with a child, which must go too
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", *sys.argv[2:]])

for command, *words in map(str.split, sys.stdin):
    answer = ""
    if habit == "log":
        with Path(sys.argv[2]).open("a") as log:
            print(command, *words, file=log)
    if command == "clear_board":
        free = [column + row for row in "123" for column in "abc"]
    elif command == "play":
        free.remove(words[1].lower())
    elif command == "genmove":
        if habit == "crash":
            sys.exit("out of luck")
        while habit == "flood":
            print("x" * 10_000)
        time.sleep(600 if habit == "hang" else 0)
        answer = {"resign": "resign", "illegal": "b2", "garbage": "\x1b[2J"}.get(habit) or free.pop(
            0
        )
    print("thinking " * 20_000, file=sys.stderr)
    if habit == "refuse" and command == "genmove":
        print("? no\n", flush=True)
    elif command == "komi":
        print("? unknown command\n", flush=True)
    else:  # a stray line, no space after the sign, no blank line, and no notice of `quit`
        print(f"ready\r\n={answer.upper()}\r", flush=True)
