"""Asks the shipped models about a position, and finds a sweep's matches by their names."""

import jax

import jaxgames

key, found = jax.random.key(0), {}
for name, rules, moves in (
    ("nogo9", "nogo", "E5 C3 D4"),
    ("othello8", "othello", "f5 d6 c3"),
    ("go9#rollout", "go", "E5 C3 D4"),
):
    model = jaxgames.load(name)
    game = model.adapt(jaxgames.make(rules))
    ask = jax.jit(lambda model, game, state: model(game, key, state))
    logits, value = ask(model, game, game.replay(moves))
    found[name] = [logits[::8], value]

config = {"game": "go", "agent": "alphago:model=go9", "opponents": ["policy:model=go9#rollout"]}
cells = jaxgames.sweep(config, {"agent.simulations": [2]}, dry_run=True, progress=False).cells
found["matches"] = cells[0]["matches"]
