"""AlphaGo's planes and the rollout policy's features once more, on the plain rules' sets."""

import copy

import numpy as np


def chain(rules, point):
    return rules.region(rules.stones, point)[0]


def liberties(rules, point):
    return {
        p for stone in chain(rules, point) for p in rules.beside(stone) if p not in rules.stones
    }


def after(rules, point):
    following = copy.copy(rules)
    following.boards, following.ko = rules.boards[-1:], "simple"
    following.play(rules.points.index(point))
    return following


def answers(rules, prey):
    """The liberty of a chain in atari, and those of its neighbours that are in atari too."""
    around = {p for stone in chain(rules, prey) for p in rules.beside(stone) if p in rules.stones}
    return set().union(*(free for p in {prey, *around} if len(free := liberties(rules, p)) == 1))


def is_caught(rules, prey, plies=0):
    count, is_hunters_turn = len(liberties(rules, prey)), rules.stones[prey] != rules.turn
    if plies > 2 * len(rules.points):
        return False
    if is_hunters_turn:
        ataris = filter(rules.allows, liberties(rules, prey) if count == 2 else ())
        return count == 1 or any(is_caught(after(rules, p), prey, plies + 1) for p in ataris)
    moves = filter(rules.allows, answers(rules, prey))
    return count == 1 and all(is_caught(after(rules, p), prey, plies + 1) for p in moves)


def ladders(rules):
    captures, escapes = set(), set()
    for prey in {min(chain(rules, stone)) for stone in rules.stones}:
        free, is_own = liberties(rules, prey), rules.stones[prey] == rules.turn
        if is_own and len(free) == 1:
            moves = filter(rules.allows, answers(rules, prey))
            escapes |= {p for p in moves if not is_caught(after(rules, p), prey)}
        if not is_own and len(free) == 2:
            captures |= {p for p in filter(rules.allows, free) if is_caught(after(rules, p), prey)}
    return captures, escapes


def planes(rules, placed):
    """[rows, columns, 49]. `placed` has the ply at which each point was last played on."""
    grid = np.zeros((rules.rows, rules.columns, 49))
    captures, escapes = ladders(rules)
    for point in rules.points:
        cell, counts = grid[point], [0] * 5
        colour = rules.stones.get(point)
        cell[:4] = colour == rules.turn, colour == 1 - rules.turn, colour is None, True
        if colour is not None:
            counts[:2] = len(rules.boards) - 1 - placed[point], len(liberties(rules, point))
        elif rules.allows(point):
            following = after(rules, point)
            free = len(liberties(following, point))
            captured = len(rules.stones) + 1 - len(following.stones)
            counts[2:] = captured, len(chain(following, point)) * (free == 1), free
            cell[46] = not rules.is_own_eye(point)
        for group, count in enumerate(counts):
            if count:
                cell[3 + 8 * group + min(count, 8)] = 1
        cell[44], cell[45], cell[48] = point in captures, point in escapes, rules.turn == 0
    return grid


def pattern(rules, point):
    """The 3x3 neighbourhood, in the least of its eight orientations."""

    def cell(down, right):
        other = point[0] + down, point[1] + right
        if other not in rules.stones:
            return "." if other in rules.points else "#"
        count = "" if down and right else min(len(liberties(rules, other)), 3)
        return f"{'XO'[rules.stones[other] != rules.turn]}{count}"

    cells = np.array([[cell(down, right) for right in (-1, 0, 1)] for down in (-1, 0, 1)])
    return min(tuple(np.rot90(side, turns).flat) for side in (cells, cells.T) for turns in range(4))


def situation(rules, point, last):
    """Where a point lies from the last move and the edge, and how urgently it saves a chain."""
    gaps = sorted(min(abs(a - b), 5) for a, b in zip(point, last, strict=True)) if last else None
    line = min(*point, rules.rows - 1 - point[0], rules.columns - 1 - point[1], 4)
    own = [stone for stone in rules.stones if rules.stones[stone] == rules.turn]
    saved = [s for s in own if len(liberties(rules, s)) == 1 and point in answers(rules, s)]
    is_urgent = bool(last) and any(stone in rules.beside(last) for stone in saved)
    return str(gaps), line, bool(saved), is_urgent
