"""A resume never undoes an edit, and is exact without one."""

import contextlib
import importlib
import sys

import gymnasium as gym
import numpy as np
import pytest

from agent.envs.base import EnvSettings
from agent.envs.group import EnvGroup
from agent.envs.vector import VectorEnv
from agent.envs.workers import WorkerGroup
from tests.helpers import QUIET, read_csv
from utils.checkpoints import packing
from utils.run_folder.migration import _upgrade_envs

SHOP = '''
import random, time
import gymnasium as gym
import numpy as np
import shop_config

BONUS = 10
VISITS = []

def tax(rate=100):
    return rate

class Base(gym.Env):
    fee = 1000

class Shop(Base):
    """Sells things."""
    observation_space, action_space = gym.spaces.Box(-1e9, 1e9, (2,)), gym.spaces.Discrete(2)
    made = 0

    def __init__(self):
        Shop.made += 1
        self.number, self.opened = Shop.made, time.time_ns()
        self.price = 1
        self.unused = 0
        self.coin = random.random() < 0.5
        self.luck = np.random.rand() + self.np_random.random() + np.random.default_rng().random()
        self.stock = np.random.permutation(np.loadtxt("stock.txt"))
        self.table = np.load("table.npy")
        self.sold = np.zeros(5000)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.look(), {}

    def look(self):
        return np.float32([self.luck + self.coin + self.stock[0], self.sold.sum()])

    def step(self, action):
        VISITS.append(action)
        self.t += 1
        self.sold[self.t] += self.np_random.random()
        reward = self.price + BONUS + tax() + self.fee + shop_config.RENT
        return self.look(), reward + self.stock.sum() + self.table[-1], self.t == 5, False, {}

class Tip(gym.RewardWrapper):
    def reward(self, reward):
        return reward + 0.5

gym.register("Shop-v0", Shop)
'''
REWARD = 1 + 10 + 100 + 1000 + 10_000 + (2 + 3) + 0.5
SETTINGS = EnvSettings(env="shop:Shop-v0", wrappers="shop:Tip", reward_clip=0.0, frame_stack=1)


def forget_modules():
    gym.registry.pop("Shop-v0", None)
    for name in ("shop", "shop_config"):
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "shop.py").write_text(SHOP)
    (tmp_path / "shop_config.py").write_text("RENT = 10_000")
    (tmp_path / "stock.txt").write_text("2 3")
    np.save(tmp_path / "table.npy", np.linspace(1, 0, 50_000))
    yield tmp_path
    forget_modules()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    forget_modules()


def opened(settings=SETTINGS, count=1, group=None):
    return VectorEnv(settings, np.random.SeedSequence, group or EnvGroup(settings, count))


def play(envs, steps):
    outcomes = [envs.step(np.zeros(len(envs.states), int)) for _ in range(steps)]
    return [(x.frames.tolist(), x.rewards.tolist(), x.finished) for x in outcomes]


def saved(envs):
    play(envs, 7)
    return packing.unpack(packing.pack(envs.get_state()))


@pytest.mark.parametrize(
    ("file", "old", "new", "named", "gain"),
    [
        ("shop.py", "price = 1", "price = 2", "Shop.__init__", 1),
        ("shop.py", "BONUS = 10", "BONUS = 12", "shop.BONUS", 2),
        ("shop.py", "rate=100", "rate=103", "shop.tax", 3),
        ("shop.py", "fee = 1000", "fee = 1004", "Base.fee", 4),
        ("shop.py", "+ 0.5", "+ 5.5", "Tip.reward", 5),
        ("shop.py", "self.price = 1", "self.price = self.added = 1", "Shop.__init__", 0),
        ("shop.py", "self.unused = 0", "pass", "Shop.__init__", 0),
        ("shop.py", "made = 0", "made = 0; fee = 1007", "Shop.fee", 7),
        ("shop_config.py", "10_000", "10_006", "shop_config.RENT", 6),
        ("stock.txt", "3", "11", "Shop.stock", 8),
    ],
)
def test_an_edit_is_named_and_takes_effect_once(shop, file, old, new, named, gain):
    state = saved(opened())
    edit(shop / file, old, new)
    envs = opened()
    assert named in envs.set_state(state) and envs.has_changed
    assert not envs.lengths.any()
    assert play(envs, 1)[0][1] == [REWARD + gain]
    assert opened().set_state(saved(envs)) is None


def test_an_edit_of_a_large_table_takes_effect(shop):
    state = saved(opened())
    np.save("table.npy", np.linspace(1, 9, 50_000))
    envs = opened()
    assert "Shop.table" in envs.set_state(state)
    assert play(envs, 1)[0][1] == [REWARD + 9]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (None, None),  # The same process, whose globals the first run has changed.
        ("Sells things.", "Buys\n\nthings."),
        ("def look(self):", 'def look(self):\n        """Shows it."""  # A remark.'),
        ("gym.register", "STEPS = 5000\ndef main(): pass\ngym.register"),
    ],
)
def test_without_an_edit_an_env_that_starts_at_random_goes_on_exactly(shop, old, new):
    state = saved(original := opened())
    expected = play(original, 12)
    if old:
        edit(shop / "shop.py", old, new)
    for _ in range(4):
        envs = opened()
        assert envs.set_state(packing.unpack(packing.pack(state))) is None
        assert play(envs, 12) == expected


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_a_constant_table_is_not_saved_and_a_changed_one_is(shop, workers):
    group = WorkerGroup(SETTINGS, 3, workers) if workers else EnvGroup(SETTINGS, 3)
    with contextlib.closing(group):
        state = saved(original := opened(group=group))
        assert [table.shape for table in state["tables"].values()] == [(5000,)] * 3
        assert len(packing.pack(state)) < 20_000
        envs = opened(count=3)
        assert envs.set_state(state) is None
        assert play(envs, 9) == play(original, 9)


def test_a_table_that_all_copies_load_late_is_saved_once(shop):
    late = "self.t += 1; self.late = np.arange(40_000.0)"
    edit(shop / "shop.py", "self.t += 1", late)
    state = saved(opened(count=4))
    assert [table.shape for table in state["tables"].values()].count((40_000,)) == 1
    envs = opened(count=4)
    assert envs.set_state(state) is None
    one, other = (env.gym_env.unwrapped.late for env in envs._group.envs[:2])
    assert one[-1] == 39_999 and not np.shares_memory(one, other)


@pytest.mark.parametrize(
    ("settings", "exact"),
    [
        (EnvSettings(env="CartPole-v1"), True),
        (EnvSettings(env="CartPole-v1", wrappers='ClipReward{"max_reward": 0.5}'), False),
        (EnvSettings(env="shop:Shop-v0"), False),
    ],
)
def test_a_checkpoint_with_no_fingerprint_restores_only_gymnasiums_own(shop, settings, exact):
    old = saved(opened(settings))
    del old["fingerprint"], old["tables"], old["shaped_returns"], old["envs"][0]["own_reward"]
    for layer in old["envs"][0]["layers"]:
        del layer["tables"]
    was_shaped = _upgrade_envs(old)
    envs = opened(settings)
    assert (envs.set_state(old) is None) == exact
    assert not envs.has_changed and was_shaped == bool(settings.wrappers)


def test_training_and_evaluation_both_go_on_with_the_edited_env(cli, shop):
    flags = "--env=shop:Shop-v0 --num_envs=2", QUIET, "--eval_freq=12 --eval_episodes=1"
    cli.ok(*flags, "--steps=12")
    edit(shop / "shop.py", "price = 1", "price = -1")
    said = cli.ok(*flags, "--steps=24").err
    assert "the env has changed (shop.Shop.__init__)" in said and "the new best" in said
    run = cli.train(*flags, "--steps=24")
    before, after = 5 * (REWARD - 0.5), 5 * (REWARD - 2.5)
    assert [float(row["score"]) for row in read_csv(run / "log.csv")] == [before] * 2 + [after] * 2
    assert [float(row["mean"]) for row in read_csv(run / "evaluations.csv")] == [before, after]
    assert "at step 24" in cli.ok("--mode=evaluate --checkpoint=best --episodes=1", flags[0]).out
