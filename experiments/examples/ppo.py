"""PPO against a random opponent, as one writes it for pgx. Only the import of `env` differs."""

import cyclopts
import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from jaxgames import env

OPTIMIZER = optax.adam(1e-3)


class ActorCritic(nn.Module):
    @nn.compact
    def __call__(self, state):
        hidden = state.observation.reshape(*state.terminated.shape, -1).astype(jnp.float32)
        hidden = nn.relu(nn.Dense(128)(nn.relu(nn.Dense(128)(hidden))))
        logits = nn.Dense(state.legal_action_mask.shape[-1])(hidden)
        log_policy = nn.log_softmax(jnp.where(state.legal_action_mask, logits, -1e9))
        return log_policy, nn.Dense(1)(hidden)[..., 0]


def loss(params, states, actions, old_log_policy, old_value, result):
    log_policy, value = ActorCritic().apply(params, states)
    gain = jnp.take_along_axis(log_policy - old_log_policy, actions[..., None], axis=-1)[..., 0]
    ratio, advantage = jnp.exp(gain), result - old_value
    surrogate = jnp.minimum(ratio * advantage, ratio.clip(0.8, 1.2) * advantage)
    entropy = -(jnp.exp(log_policy) * log_policy).sum(axis=-1)
    is_ours = (states.current_player == 0) & ~states.terminated
    return jnp.mean(0.5 * (value - result) ** 2 - surrogate - 0.01 * entropy, where=is_ours)


def main(*, smallest: bool = False):
    """Train the player with id 0, and print its score in training."""
    game = env.make("tic_tac_toe" if smallest else "othello")
    iterations, games, plies = (2, 8, 9) if smallest else (200, 256, 68)

    @jax.jit
    def iterate(params, opt_state, key):
        def move(state, key):
            log_policy, value = ActorCritic().apply(params, state)
            uniform = jnp.where(state.legal_action_mask, 0, -1e9)
            logits = jnp.where(state.current_player[:, None] == 0, log_policy, uniform)
            after = jax.vmap(game.step)(state, actions := jax.random.categorical(key, logits))
            return after, ((state, actions, log_policy, value), after.rewards[:, 0])

        start_key, play_key = jax.random.split(key)
        starts = jax.vmap(game.init)(jax.random.split(start_key, games))
        _, (seen, rewards) = jax.lax.scan(move, starts, jax.random.split(play_key, plies))
        for _ in range(4):
            gradients = jax.grad(loss)(params, *seen, rewards.sum(axis=0))
            changes, opt_state = OPTIMIZER.update(gradients, opt_state)
            params = optax.apply_updates(params, changes)
        return params, opt_state, (rewards.sum(axis=0).mean() + 1) / 2

    params = ActorCritic().init(key := jax.random.key(0), game.init(key))
    opt_state = OPTIMIZER.init(params)
    print("iteration  score against random play")
    for iteration in range(1, iterations + 1):
        params, opt_state, score = iterate(params, opt_state, jax.random.fold_in(key, iteration))
        if iteration == 1 or iteration % 25 == 0:
            print(f"{iteration:9}  {score:.0%}", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
