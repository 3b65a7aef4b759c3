"""Hex as its programs write it: two kinds of swap, endings as moves, and Little Golem's colours."""

import re

Node = dict[str, list[bytes]]

_SWAPS = b"swap", b"swap-pieces"
_ENDINGS = {b"resign": b"+R", b"forfeit": b"+F"}
_OTHER = {"B": "W", "W": "B"}


def is_little_golems(file: str, root: Node) -> bool:
    """Tells whether a game is one of Hex from Little Golem, which writes no GM."""
    is_event = re.match(rb"(?i)hex\b", (root.get("EV") or [b""])[0])
    return "GM" not in root and bool(is_event or ".hsgf" in file.lower())


def standardised(nodes: list[Node], is_golems: bool) -> list[Node]:
    """Returns a game's nodes with only stones and the swap of pieces as moves, and Black first.

    A swap after which White moves again has changed the players' sides and left the board alone.
    HexGui and benzene write `swap-pieces` for that too. So it is no move, and the names change
    places. Little Golem calls the first player's moves W, though its PB and RE call that player B.
    """
    if is_golems and _moves(nodes) and _moves(nodes)[0][1] == "W":
        nodes = [{_OTHER.get(name, name): node[name] for name in node} for node in nodes]
    nodes, moves = [dict(node) for node in nodes], _moves(nodes)
    root, dropped = nodes[0], []
    if ending := next((move for move in moves if move[2] in _ENDINGS), None):
        dropped = moves[moves.index(ending) :]
        if not any(b"".join(node.get("RE", ())) for node in nodes):
            root["RE"] = [_OTHER[ending[1]].encode() + _ENDINGS[ending[2]]]
    if len(moves) > 1 and moves[1][1] == "W":
        moves_again = moves[1][2] in _SWAPS and moves[2:] and moves[2][1] == "W"
        if moves_again or moves[1][2] == b"swap-sides":
            dropped.append(moves[1])
            root |= {"PB": root.get("PW", []), "PW": root.get("PB", [])}
    for place, colour, _ in dropped:
        nodes[place].pop(colour, None)
    return nodes


def _moves(nodes: list[Node]) -> list[tuple[int, str, bytes]]:
    """Lists each move's node, colour and text."""
    return [
        (place, colour, value.strip().lower())
        for place, node in enumerate(nodes)
        for colour in "BW"
        for value in node.get(colour, ())
    ]
