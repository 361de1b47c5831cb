"""One Atari game on ALE: frame skip, sticky actions, no-op starts and exact restore."""

from collections.abc import Callable
from typing import Any

import ale_py
import gymnasium as gym
import numpy as np
from ale_py import Action, ALEInterface, ALEState, roms

from agent.envs.actions import Actions
from agent.envs.base import CannotRestore, EnvSettings, EnvSpec, Step
from agent.envs.ids import RANDOM_SKIP, EnvId
from agent.envs.preprocessing import Preprocessor
from agent.envs.tables import Tables
from agent.states import Layout, Part
from settings import UsageError

FRAMES_PER_SECOND = 60
_NOOP = Action.NOOP.value
_ACTIONS = {action.value: action for action in Action.__members__.values()}

ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


class AtariEnv:
    """ALE's cloned state omits parts of the video chip, so a mid-game clone can restore to other
    pixels (Breakout) or another game (Qbert). A reset clears those parts. Our state is therefore
    the clone taken before the game's reset and the joystick's position on every frame since.
    """

    def __init__(self, env_id: EnvId, settings: EnvSettings, draws: bool = False) -> None:
        """With `draws`, `observation` shows what flickers too, as the agent's frames do."""
        self._settings, self._draws = settings, draws
        self._last_but_one: np.ndarray | None = None
        self.on_frame: Callable[[], None] | None = None  # Called within a step, for a live window.
        self._ram = env_id.ram
        self._skip = env_id.frame_skip if settings.frame_skip is None else settings.frame_skip
        self._sticky = env_id.sticky if settings.sticky is None else settings.sticky

        self.ale = ale = ALEInterface()
        # Stickiness is applied here, because ALE's state omits the action that would stick.
        ale.setFloat("repeat_action_probability", 0.0)
        ale.setInt("random_seed", 1)
        ale.setInt("max_num_frames_per_episode", settings.max_frames)
        ale.loadROM(str(roms.get_rom_path(env_id.rom)))
        for flag, value, offered, choose in (
            ("game_mode", settings.game_mode, ale.getAvailableModes(), ale.setMode),
            ("difficulty", settings.difficulty, ale.getAvailableDifficulties(), ale.setDifficulty),
        ):
            if value is not None:
                if value not in offered:
                    listed = ", ".join(map(str, offered))
                    raise UsageError(f"--{flag}={value} is not one of {env_id.rom}'s: {listed}")
                choose(value)
                ale.reset_game()
        self._power_on = self._before_reset = ale.cloneState(include_rng=True)
        self._joystick = bytearray()
        self._rng = np.random.default_rng(0)

        full = settings.full_action_space
        actions = ale.getLegalActionSet() if full else ale.getMinimalActionSet()
        offer = Actions(gym.spaces.Discrete(len(actions)), env_id.rom or "", settings.actions)
        actions = [actions[number] for number in offer.offered]
        self._life_begins = False
        self._action_codes = [action.value for action in actions]
        grey = settings.grey in (None, "ale")
        self._grab = ale.getScreenGrayscale if grey else ale.getScreenRGB
        self._screens = np.zeros((2, *ale.getScreenDims(), *(() if grey else (3,))), np.uint8)
        self._preprocess = Preprocessor(settings, self._screens.shape[1:])
        ram = Part((ale.getRAMSize(),), quantities=(True,) * ale.getRAMSize())
        self.spec = EnvSpec(
            layout=Layout(ram if self._ram else Part(self._preprocess.frame_shape, "uint8")),
            action_names=tuple(action.name for action in actions),
            steps_per_second=FRAMES_PER_SECOND / (self._skip or 3),
            actions=offer,
        )

    def seed(self, seed: np.random.SeedSequence) -> None:
        self._rng = np.random.default_rng(seed)
        self.ale.restoreState(self._power_on)

    def reset(self) -> np.ndarray:
        self._before_reset = self.ale.cloneState(include_rng=True)
        self.ale.reset_game()
        self._joystick.clear()
        if self._settings.noop_max:
            for _ in range(self._rng.integers(1, self._settings.noop_max + 1)):
                self._emulate(_NOOP)
        self._life_begins, self._last_but_one = True, None
        return self._frame(pool=False)

    def step(self, action: int) -> Step:
        ale, wanted = self.ale, self._action_codes[action]
        if self._life_begins and self._settings.auto_fire:
            wanted = Action.FIRE.value
        skip = int(self._rng.integers(2, 5)) if self._skip == RANDOM_SKIP else self._skip
        sticks = self._rng.random(skip) < self._sticky if self._sticky else [False] * skip
        lives, reward, pool = ale.lives(), 0.0, self._settings.pool_steps
        self._last_but_one = None
        if pool:
            self._grab(self._screens[0])
        for frame, stuck in enumerate(sticks):
            if self._settings.max_pool and not pool and 0 < frame == skip - 1:
                self._grab(self._screens[0])
                pool = True
            if self._draws and 0 < frame == skip - 1:
                self._last_but_one = self.screen()
            held = self._joystick[-1] if self._joystick else _NOOP
            reward += self._emulate(held if stuck else wanted)
            if self.on_frame:
                self.on_frame()
            if ale.game_over():
                break
        terminated = ale.game_over(with_truncation=False)
        truncated = ale.game_truncated() and not terminated
        self._life_begins = ale.lives() < lives
        return Step(self._frame(pool), reward, reward, terminated, truncated, self._life_begins)

    def screen(self) -> np.ndarray:
        return np.asarray(self.ale.getScreenRGB())

    def observation(self) -> tuple[Any, dict[str, Any]]:
        shown = self.ale.getRAM() if self._ram else self.screen()
        if not self._ram and self._last_but_one is not None:
            shown = np.maximum(shown, self._last_but_one)
        return shown, {"lives": self.ale.lives()}

    def get_state(self, tables: Tables | None = None) -> dict[str, Any]:
        return {
            "ale_version": ale_py.__version__,
            "before_reset": np.frombuffer(self._before_reset.serialize(), np.uint8),
            "joystick": np.frombuffer(bytes(self._joystick), np.uint8),
            "ram": self.ale.getRAM(),
            "rng": self._rng.bit_generator.state,
            "life_begins": self._life_begins,
        }

    def set_state(self, state: dict[str, Any], tables: Tables | None = None) -> None:
        if state["ale_version"] != ale_py.__version__:
            raise CannotRestore(f"they were saved by ale-py {state['ale_version']}")
        self._before_reset = ALEState(state["before_reset"].tobytes())
        self.ale.restoreState(self._before_reset)
        self.ale.reset_game()
        self._joystick.clear()
        for code in state["joystick"].tolist():
            self._emulate(code)
        if not np.array_equal(self.ale.getRAM(), state["ram"]):
            raise CannotRestore("the emulator did not return to the saved position")
        self._rng.bit_generator.state = state["rng"]
        self._life_begins = state["life_begins"]

    def close(self) -> None:
        """ALE holds nothing that garbage collection does not free."""

    def _emulate(self, code: int) -> float:
        self._joystick.append(code)
        return self.ale.act(_ACTIONS[code])

    def _frame(self, pool: bool) -> np.ndarray:
        if self._ram:
            return self.ale.getRAM().astype(np.float32) / 255
        previous, last = self._screens
        self._grab(last)
        return self._preprocess(np.maximum(previous, last, out=last) if pool else last)
