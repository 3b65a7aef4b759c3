"""A 5x5 Hex engine that always swaps, and else takes the first free cell that its colour likes.

With the argument `sides` it leaves its board alone at the swap, as MoHex does.
"""

import sys

CELLS = [column + row for row in "12345" for column in "abcde"]
board, plies, turn = {}, 0, "b"
for line in sys.stdin:
    name, colour, move, *_ = *line.split(), "", ""
    if name == "clear_board":
        board, plies, turn = {}, 0, "b"
    elif name == "genmove":
        free = (cell for cell in (CELLS if colour == "w" else sorted(CELLS)) if cell not in board)
        move = "swap-pieces" if plies == 1 else next(free)
    if name not in ("play", "genmove"):
        print("=\n", flush=True)
    elif colour != turn or move in board or move not in (*CELLS, "swap-pieces"):
        print("? illegal move\n", flush=True)
    else:
        if move in CELLS:
            board[move], turn = colour, "w" if colour == "b" else "b"
        elif sys.argv[1] != "sides":
            row, column = divmod(CELLS.index(*board), 5)
            board, turn = {CELLS[5 * column + row]: "w"}, "b"
        plies += 1
        print(f"= {move * (name == 'genmove')}\n", flush=True)
