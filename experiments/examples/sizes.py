"""The two configs that the examples change one thing in."""

FULL = {
    "game": "othello:size=6",
    "iterations": 20,
    "network": {"channels": 16, "blocks": 1},
    "search": {"simulations": 8},
    "selfplay": {"games": 64, "moves": 32, "replay": 16384},
    "optimizer": {"batch_size": 128, "horizon": 20},
    "evaluation": {"agent": "policy", "opponent": "random", "every": 0, "final_games": 200},
}
# Only to show that an example runs.
SMALLEST = FULL | {
    "game": "tictactoe",
    "iterations": 2,
    "search": {"simulations": 2},
    "selfplay": {"games": 4, "moves": 9, "replay": 1},
    "optimizer": {"batch_size": 8, "updates": 1},
}
