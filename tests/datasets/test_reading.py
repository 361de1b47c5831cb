"""Datasets that others wrote: what is read from them, and what is refused."""

import json
import shutil

import ale_py
import cv2
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import qarcade
from agent.datasets import loading
from agent.datasets.folder import Dataset
from agent.envs import spaces_only
from agent.envs.base import EnvSettings
from agent.memory.returns import n_step_batch
from agent.memory.store import FrameStore
from agent.runs.new_settings import new_settings
from settings import pick
from tests.datasets.helpers import episodes_of, random_cartpole, write
from tests.helpers import QUIET, read_json

OFFLINE = f"--dataset=logs --offline --steps=32 --layers=8 {QUIET}"
gym.register_envs(ale_py)


def loaded(**flags):
    s, spec = new_settings({"dataset": "logs-v0", "offline": True} | flags)
    dataset, layout = Dataset.open(s.dataset), spec.layout
    store = FrameStore(
        5, 1, s.frame_stack, layout.shape, layout.dtype, s.compress_replay,
        actions=spec.action_layout, dataset_rows=dataset.rows,
    )  # fmt: skip
    loading.load(dataset, pick(EnvSettings, s), spec, store)
    return s, store


def edit_metadata(home, **changes):
    path = home / "logs-v0/data/metadata.json"
    edited = read_json(path) | changes
    path.write_text(json.dumps({name: x for name, x in edited.items() if x is not None}))


@pytest.mark.parametrize(("form", "compress"), [("hdf5", False), ("arrow", True)])
def test_transitions_are_the_episodes_own_however_much_is_played_after(form, compress):
    env, episodes = random_cartpole()
    episodes[1]["terminations"][-1] = False  # A log that merely ends.
    write("logs-v0", env, episodes, data_format=form)
    _, store = loaded(frame_stack=2, compress_replay=compress)
    store.begin(np.array([0]), np.ones((1, 4)))
    for _ in range(20):
        store.extend(np.ones(1), np.ones(1), np.ones(1), np.ones((1, 4), np.float32))
    state = store.get_state() | {"capacity": 9}
    store.set_state(state, [read() for read in store.chunks().values()])

    batch, wanted = n_step_batch(store, store.dataset_steps, 2, 0.5), []
    for episode in episodes:
        seen, last = episode["observations"], len(episode["actions"])
        for t, action in enumerate(episode["actions"]):
            end = min(t + 2, last)
            discount = 0 if episode["terminations"][end - 1] else 0.5 ** (end - t)
            stacks = [*seen[max(t - 1, 0)], *seen[t], *seen[end - 1], *seen[end]]
            wanted.append([*stacks, action, 1.5 if end - t == 2 else 1, discount])
    columns = batch.states, batch.next_states, batch.actions, batch.rewards, batch.discounts
    np.testing.assert_array_equal(np.column_stack(columns), wanted)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "rules"),
    [
        (lambda: gym.make("ALE/Pong-v5"), (4, 0.25, False)),
        (lambda: gym.make("ALE/Pong-v5", frameskip=1, repeat_action_probability=0), (1, 0, False)),
        (lambda: gym.wrappers.AtariPreprocessing(gym.make("ALE/Pong-v5", frameskip=1)),
         (4, 0.25, True)),
    ],
)  # fmt: skip
def test_atari_screens_become_the_frames_of_a_run_under_the_same_rules(cli, make, rules):
    env = gym.wrappers.TimeLimit(make(), 30)
    write("logs-v0", env, episodes_of(env, lambda _: 2, 1))
    s, store = loaded()
    assert (s.env, s.frame_skip, s.sticky, s.max_pool) == ("ALE/Pong-v5", *rules)
    grey = cv2.resize(
        env.unwrapped.ale.getScreenGrayscale(), (64, 64), interpolation=cv2.INTER_AREA
    )
    assert np.abs(store.frames(store.dataset_rows[-1:])[0, ..., 0] - grey.astype(int)).mean() < 2
    assert "recorded with --frame_skip" in cli.refused("--dataset=logs --frame_skip=3")
    assert "of the game pong" in cli.refused("--dataset=logs --env=SpaceInvaders")


@pytest.mark.parametrize(
    ("field", "damage", "said"),
    [
        (
            "observations",
            lambda x: [*x[:3], x[3] * np.nan, *x[4:]],
            "step 3, the observation holds",
        ),
        ("rewards", lambda x: [np.nan, *x[1:]], "step 0, the reward is nan"),
        ("actions", lambda x: [*x[:-1], 2], "the action [2] is not in Discrete(2)"),
        ("observations", lambda x: x[:-2], "cut short"),
        ("actions", lambda x: x[:-1], "cut short"),
        ("observations", lambda x: [y[:3] for y in x], "has the shape (3,)"),
    ],
)
def test_a_bad_episode_is_named(cli, field, damage, said):
    env, episodes = random_cartpole()
    episodes[2][field] = damage(episodes[2][field])
    write("logs-v0", env, episodes)
    line = cli.refused(OFFLINE)
    assert "episode 2 of logs-v0" in line and said in line
    assert not list(cli.data_dir.rglob("settings.json"))


def test_a_restart_on_bad_episodes_leaves_the_run_where_it_is(cli, minari_home):
    env, episodes = random_cartpole()
    write("logs-v0", env, episodes)
    run = cli.train(OFFLINE)
    shutil.rmtree(minari_home / "logs-v0")
    episodes[1]["rewards"][0] = np.nan
    write("logs-v0", env, episodes)
    assert "episode 1" in cli.refused(f"--run_dir={run} --restart")
    assert (run / "settings.json").exists()


def test_missing_and_truncated_files_are_named(cli, minari_home):
    write("logs-v0", *random_cartpole(), data_format="arrow")
    shutil.rmtree(minari_home / "logs-v0/data/3")
    assert "episode 3 of logs-v0" in cli.refused(OFFLINE)
    (part,) = (minari_home / "logs-v0/data/1").glob("part*")
    part.write_bytes(part.read_bytes()[:300])
    assert "episode 1 of logs-v0" in cli.refused(OFFLINE)
    assert "no dataset at" in cli.refused("--dataset=other")


def test_other_spaces_and_a_huge_dataset_are_refused_before_any_episode_is_read(cli, minari_home):
    write("logs-v0", *random_cartpole())
    (minari_home / "logs-v0/data/main_data.hdf5").write_bytes(b"unreadable")
    assert "its actions are Discrete(2)" in cli.refused(OFFLINE, "--env=Acrobot-v1")
    assert "only from its own latest play" in cli.refused(OFFLINE, "--algorithm=ppo")
    edit_metadata(minari_home, total_steps=10**12)
    assert "for the 1,000,000,000,000 steps of logs-v0" in cli.refused(OFFLINE)
    assert not cli.data_dir.exists()


@pytest.mark.parametrize("env_id", ["Trap-v0", "trap:Trap-v0", "CartPole-v1"])
def test_a_dataset_runs_no_code_that_it_names(cli, minari_home, tmp_path, monkeypatch, env_id):
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'sprung')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    spec = json.loads(write("logs-v0", *random_cartpole()).env_spec.to_json())
    spec |= {"id": env_id, "entry_point": "trap:Trap", "kwargs": {"secret": "trap"}}
    edit_metadata(minari_home, env_spec=json.dumps(spec))
    assert "give --env" in cli.refused("--dataset=logs")
    assert cli.train(OFFLINE).parent.parent.name == "none"
    edit_metadata(minari_home, action_space=None)
    assert "does not state its action_space" in cli.refused(OFFLINE)
    assert not (tmp_path / "sprung").exists()


def test_logs_with_no_env_give_an_agent_that_works_without_them(cli, minari_home, tmp_path):
    env, episodes = random_cartpole()
    write("logs-v0", None, episodes, observation_space=env.observation_space,
          action_space=env.action_space)  # fmt: skip
    run = cli.train(OFFLINE, "--eval_freq=16")
    assert "needs --offline" in cli.refused(f"--run_dir={run} --nooffline --steps=64")
    online = shutil.copytree(run, tmp_path / "online")
    assert "does not fit" in cli.refused(f"--run_dir={online} --nooffline --env=Acrobot-v1")
    cli.train(f"--run_dir={online} --nooffline --env=CartPole-v1 --steps=64")
    cli.ok(f"--run_dir={online} --mode=evaluate --episodes=1")
    assert "--eval_env" in cli.refused(OFFLINE, "--mode=sweep --sweep=seed=1,2 --dry_run")
    shutil.rmtree(minari_home)
    assert qarcade.load_policy(run)(np.zeros(4, np.float32)) in (0, 1)
    cli.ok(f"--mode=export --out={tmp_path / 'model'}")
    for mode in ("play", "evaluate"):
        assert "give --eval_env" in cli.refused(f"--mode={mode}")
    assert qarcade.evaluate(run, eval_env="CartPole-v1", episodes=1)["mean"] >= 8


def test_spaces_come_back_from_their_text():
    seen = spaces.Dict(
        z=spaces.Box(0, 255, (90, 90, 3), np.uint8),
        a=spaces.Tuple([spaces.MultiBinary((2, 3)), spaces.MultiDiscrete([2, 3], start=[1, -1])]),
        b=spaces.Box(np.array([-np.inf, 0]), np.array([1, np.inf]), dtype=np.float64),
    )
    done = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Box(-2, 1, ())])
    env = spaces_only.SpacesOnly(text := spaces_only.as_text(seen, done))
    assert (env.observation_space, env.action_space) == (seen, done)
    assert list(env.observation_space) == list(seen) and len(text) < 600
