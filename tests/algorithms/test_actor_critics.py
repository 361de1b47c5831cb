"""A2C and PPO against the papers' equations, worked one example at a time."""

import numpy as np
import pytest
import scipy

import qarcade
from agent.runs.new_settings import new_settings
from agent.states import sample_actions
from agent.training import build
from tests.helpers import (
    CARTPOLE,
    CATCH,
    FAST_PONG,
    QUIET,
    assert_same_run,
    play_variables,
    video_frames,
)
from tests.numpy_reference import softmax
from utils.system.tensorflow_loader import v1

CUE = f"--env=tests.toy_envs:Cue-v0 --layers=32 --recurrent_units=16 {QUIET}"
ROLLOUTS = "--n_step=1 --rollout_steps=8 --num_envs=4 --batch_size=16 --rollout_epochs=2"


class Watched:
    """A real loop, with each update's feed, losses and weights, and every env's steps."""

    def __init__(self, **flags):
        small = dict(layers="6:tanh", layer_norm="none", normalize=False, learning_starts=0)
        small |= dict(num_envs=3, rollout_steps=12, split_streams=False, init="uniform")
        small |= dict(value_knee=0.0)
        self.s, spec = new_settings(small | dict(optimizer="adam", learning_rate=0.05) | flags)
        self.session = build.make_training_session(self.s, spec)
        with self.session.graph.as_default():
            envs = build.make_envs(self.s, build.open_group(self.s))
            self.loop = build.make_loop(self.s, envs.spec, envs, self.session)
            self.model = self.loop.algorithm.model
            self.session.run(v1.global_variables_initializer())
            self.variables = self.model.online.variables
        self.first_weights, self.updates, self.rounds = self.weights(), [], []
        run, step = self.loop.algorithm.updater.run, envs.step

        def watched_run(fetches, feed=None):
            if feed and self.model.learning_rate in feed:
                named = {tensor.op.name.split("/")[1]: x for tensor, x in feed.items()}
                wanted = self.model.objective.measures | {"loss": self.model.objective.loss}
                self.updates.append((named, self.session.run(wanted, feed), self.weights()))
            return run(fetches, feed)

        def watched_step(actions, *more):
            states = envs.states
            self.rounds.append((states, actions, outcome := step(actions, *more)))
            return outcome

        self.loop.algorithm.updater.run, envs.step = watched_run, watched_step
        while not self.updates:
            self.loop.run_round()

    def weights(self):
        return self.session.run(self.variables)


def dense(w, name, x):
    return x @ w[f"{name}/kernel"] + w[f"{name}/bias"]


def actor_and_critic(w, state, hidden=None):
    x = np.tanh(dense(w, "dense1", state))
    if hidden is not None:  # Cho et al. 2014, with the reset gate after the product.
        x_r, x_z, x_n = np.split(dense(w, "gru_input", x), 3)
        h_r, h_z, h_n = np.split(hidden @ w["gru_hidden/kernel"], 3)
        z = scipy.special.expit(x_z + h_z + 2)
        hidden = z * hidden + (1 - z) * np.tanh(x_n + scipy.special.expit(x_r + h_r) * h_n)
        x = np.concatenate([x, hidden])
    return softmax(dense(w, "output", x)), dense(w, "value_output", x)[0], hidden


@pytest.mark.parametrize("recurrent", [False, True])
def test_advantages_are_the_discounted_sum_of_td_errors_within_a_game(recurrent):
    run = Watched(
        env="CartPole-v1", algorithm="a2c", max_frames=11, discount=0.9, gae_lambda=0.7, seed=3,
        normalize_advantages=False, rollout_steps=30, recurrent=recurrent, recurrent_units=4,
    )  # fmt: skip
    w, expected, endings = run.first_weights, np.zeros((30, 3)), set()
    for env in range(3):
        hidden, errors, ends = np.zeros(4) if recurrent else None, [], []
        for states, _, outcome in run.rounds[:30]:
            _, value, hidden = actor_and_critic(w, states[env], hidden)
            following = actor_and_critic(w, outcome.frames[env], hidden)[1]
            errors.append(1 + 0.9 * following * (not outcome.terminals[env]) - value)
            ended = [game.truncated for game in outcome.finished if game.env_index == env]
            ends.append(bool(ended))
            endings |= set(ended)
            hidden = hidden * (not ended) if recurrent else None
        for t in range(30):
            last = ends.index(True, t) if True in ends[t:] else 29
            expected[t, env] = sum(0.63 ** (k - t) * errors[k] for k in range(t, last + 1))
    assert endings == {True, False}, "both a time limit and a fall are covered"
    feed, measured, _ = run.updates[0]
    np.testing.assert_allclose(feed["advantages"], expected.ravel(), atol=1e-5)
    # The training pass, over whole sequences, sees what the acting passes saw one step at a time.
    assert measured["kl"] < 1e-10
    assert measured["value_loss"] == pytest.approx((expected**2).mean(), rel=1e-5)


@pytest.mark.parametrize("algorithm", ["a2c", "ppo"])
def test_the_loss_is_the_papers(algorithm):
    run = Watched(
        env="CartPole-v1", algorithm=algorithm, entropy_weight=0.3, value_weight=0.7, ppo_clip=0.05,
        batch_size=36, normalize_advantages=True,
    )  # fmt: skip
    feed, measured, w = run.updates[-1]
    assert len(run.updates) == {"a2c": 1, "ppo": 4}[algorithm]
    assert (feed["advantages"].mean(), feed["advantages"].std(ddof=1)) == pytest.approx(
        (0, 1), abs=1e-5
    )
    rows = []
    for i, state in enumerate(feed["states"]):
        policy, value, _ = actor_and_critic(w, state)
        old = actor_and_critic(run.first_weights, state)[0][feed["actions"][i]]
        chance, advantage = policy[feed["actions"][i]], feed["advantages"][i]
        ratio = chance / old
        gain = np.log(chance) * advantage
        if algorithm == "ppo":
            gain = min(ratio * advantage, np.clip(ratio, 0.95, 1.05) * advantage)
        entropy, error = -policy @ np.log(policy), (feed["rewards"][i] - value) ** 2
        loss = -gain + 0.7 * error - 0.3 * entropy
        rows.append([loss, -gain, error, entropy, ratio - 1 - np.log(ratio), abs(ratio - 1) > 0.05])
    names = "loss", "policy_loss", "value_loss", "entropy", "kl", "clip_share"
    expected = dict(zip(names, np.mean(rows, axis=0), strict=True))
    assert measured == pytest.approx({name: expected[name] for name in measured}, abs=1e-4)
    assert algorithm == "a2c" or 0 < measured["clip_share"] < 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--algorithm=ppo --double", "--double is for Q-learning"),
        ("--algorithm=a2c --head=c51", "--head=c51 is for Q-learning"),
        ("--algorithm=ppo --n_step=3", "--gae_lambda"),
        ("--algorithm=a2c --per", "needs a replay"),
        ("--head=policy", "a2c or ppo"),
        ("--recurrent", "--algorithm=ppo"),
        ("--eval_sample", "needs an actor's"),
        ("--network=impala", "no images"),
    ],
)
def test_what_does_not_combine_is_refused(cli, flags, cause):
    assert cause in cli.refused("--env=CartPole-v1", flags)


def test_their_curves_reach_callbacks(tmp_path):
    class Last:
        def on_metrics(self, metrics):
            self.metrics = metrics

    qarcade.train(
        [last := Last()], env="CartPole-v1", algorithm="ppo", successor_bonus=0.1, steps=2000,
        layers="8", run_dir=tmp_path, video_freq=0, eval_freq=0,
    )  # fmt: skip
    assert 0.5 < last.metrics["entropy"] <= np.log(2) and 0 < last.metrics["successor_bonus"] < 0.1
    assert last.metrics.keys() > {"kl", "clip_share", "explained_variance", "successor_loss"}
    games = qarcade.curves(tmp_path)["games"]
    assert games["score"] == games["length"], "the bonus is not in the scores"


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        f"{FAST_PONG} {ROLLOUTS} --algorithm=ppo --recurrent --successor_bonus=0.1",
        f"{FAST_PONG} {ROLLOUTS} --algorithm=a2c --network=impala --layers=8 --frame_size=16",
        f"{CARTPOLE} {ROLLOUTS} --algorithm=sarsa --recurrent --head=qr --n_step=2",
        f"{CARTPOLE} {ROLLOUTS} --algorithm=pqn --recurrent",
        f"{CARTPOLE} --successor_bonus=0.1",
    ],
    ids=["ppo", "a2c", "sarsa", "pqn", "dqn"],
)
def test_a_run_stopped_within_a_rollout_resumes_exactly_and_plays(cli, flags):
    straight = cli.train(flags, "--steps=304 --run_name=straight")
    cli.ok(flags, "--steps=184 --run_name=resumed")
    assert_same_run(straight, run := cli.train(flags, "--steps=304 --run_name=resumed"))
    cli.ok(
        "--mode=play --episodes=1 --eval_max_frames=50 --overlay", "--saliency" * ("Pong" in flags)
    )
    (video,) = run.glob("gymRecordings/playingVids/*.mp4")
    assert len(video_frames(video)) > 3


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["a2c", "ppo"])
def test_they_learn_from_pixels(cli, algorithm):
    run = cli.train(
        CATCH, f"--preset=fast --algorithm={algorithm} --pooled_filters=8 --steps=12k",
        "--num_envs=16 --rollout_steps=6 --learning_rate=0.01",
    )  # fmt: skip
    assert qarcade.evaluate(run, episodes=40, eval_sample=False)["mean"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    ["--algorithm=ppo --learning_rate=0.01 --rollout_steps=20 --num_envs=16 --batch_size=160",
     "--algorithm=pqn --epsilon_steps=5k --layers=128,128 --recurrent_units=128"],
    ids=["ppo", "pqn"],
)  # fmt: skip
def test_a_recurrent_agent_remembers_the_cue(cli, flags):
    run = cli.train(CUE, flags, "--steps=12k --recurrent")
    assert qarcade.evaluate(run, episodes=60)["mean"] == 10  # Chance scores 5.


@pytest.mark.slow
def test_the_policy_and_its_export_carry_the_hidden_state(cli, tmp_path):
    import onnxruntime

    run = cli.train(
        CUE, ROLLOUTS, "--algorithm=ppo --recurrent --steps=400 --layers=6:tanh --nonormalize",
        "--layer_norm=none --nosplit_streams --noscale_rewards --init=uniform --value_knee=0",
    )  # fmt: skip
    w = {name.removeprefix("online/"): x for name, x in play_variables(run).items()}
    policy = qarcade.load_policy(run)
    onnx = onnxruntime.InferenceSession(qarcade.export(run, tmp_path / "agent.onnx"))
    names = ["probabilities", "value", "action", "next_hidden_state"]
    for _ in range(2):
        policy.reset()
        hidden, carried = np.zeros(16), np.zeros((1, 16), "f")
        for state in np.random.default_rng(0).uniform(-1, 1, (4, 2)).astype("f"):
            chances, value, hidden = actor_and_critic(w, state, hidden)
            *exported, carried = onnx.run(names, {"frames": state[None], "hidden_state": carried})
            ours = policy.probabilities(state), policy.value(state), policy(state)
            for found in (ours, exported):
                expected = [*chances, value, chances.argmax()]
                np.testing.assert_allclose(np.concatenate(found, axis=None), expected, atol=1e-5)


def test_an_actor_never_takes_a_masked_action_and_samples_by_its_probabilities():
    logits = np.tile([np.log(0.2), -1e20, np.log(0.8)], (5000, 1))
    counts = np.bincount(sample_actions(logits, np.random.default_rng(0)))
    assert counts / 5000 == pytest.approx([0.2, 0, 0.8], abs=0.02) and not counts[1]
