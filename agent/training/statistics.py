"""Running statistics of what the envs give, which set the scale of the inputs and the rewards."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from agent.states import Layout

_GROWTH = 1.02  # The network's copy is renewed whenever the count has grown by this factor.
_FIRST_REWARDS = 100  # Then the unit is fixed, or better play would shrink what was learned.
_MOST_ORDINARY_REWARDS = 100  # In a capped unit: about what an episode's return comes to.
_MOST_UNITS = 3000  # In one reward, so that returns stay within the range of every head.


class PlayStatistics:
    """Gives values for the variables, among `wanted`, that `networks.inputs.Inputs` has."""

    def __init__(
        self, layout: Layout, frame_stack: int, wanted: Collection[str], unit_by: str = "largest"
    ) -> None:
        self._layout, self._frame_stack = layout, frame_stack
        # For each feature or channel: the count, the mean, and the summed squared deviations.
        self._moments = {
            name: np.zeros((3, part.shape[-1]))
            for name, part in layout.parts.items()
            if f"{name}_mean" in wanted
        }
        self._scales_rewards = "reward_unit" in wanted
        self._unit_by, self.reward_unit = unit_by, 1.0
        self._largest_reward, self._largest_gain, self._first_rewards = 0.0, 0.0, list[float]()
        self._rounds = self._renew_at = 0

    @property
    def ordinary_reward(self) -> float:
        """In `reward_unit`s."""
        if self._unit_by != "capped" or not self._first_rewards:
            return 1.0
        return max(self._usual_reward, self._largest_gain) / self.reward_unit

    def keep(self, values: dict[str, np.ndarray]) -> None:
        """Weights from another run come with their own statistics, which then stay as they are."""
        self._moments = {k: x for k, x in self._moments.items() if f"{k}_mean" not in values}
        if "reward_unit" in values:
            self._scales_rewards, self.reward_unit = False, float(values["reward_unit"])

    def add(self, frames: np.ndarray, rewards: np.ndarray) -> dict[str, np.ndarray]:
        """Returns the variables that should now change."""
        parts = self._layout.split(frames) if self._moments else {}
        for name, (count, mean, squares) in self._moments.items():  # Chan's pairwise update.
            x = parts[name].reshape(-1, len(mean)).astype(float)
            shift, share = x.mean(axis=0) - mean, len(x) / (count + len(x))
            squares += len(x) * x.var(axis=0) + shift**2 * count * share
            mean += shift * share
            count += len(x)
        self._rounds += 1
        changes = {}
        if self._moments and self._rounds >= self._renew_at:
            self._renew_at, changes = math.ceil(self._rounds * _GROWTH), self._input_values()
        if self._scales_rewards and self._revise_unit(rewards):
            changes["reward_unit"] = np.array(self.reward_unit)
        return changes

    def values(self) -> dict[str, np.ndarray]:
        """Of all the variables that it sets."""
        unit = {"reward_unit": np.array(self.reward_unit)} if self._scales_rewards else {}
        return self._input_values() | unit

    def get_state(self) -> dict[str, Any]:
        return {
            "moments": {name: moments.copy() for name, moments in self._moments.items()},
            "rewards": (self._scales_rewards, self._largest_reward, self.reward_unit),
            "first_rewards": list(self._first_rewards),
            "largest_gain": self._largest_gain,
            "rounds": (self._rounds, self._renew_at),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self._moments, (self._rounds, self._renew_at) = state["moments"], state["rounds"]
        self._scales_rewards, self._largest_reward, self.reward_unit = state["rewards"]
        self._first_rewards, self._largest_gain = state["first_rewards"], state["largest_gain"]

    def _revise_unit(self, rewards: np.ndarray) -> bool:
        """Returns whether these rewards have told it anything new."""
        sizes, room = abs(rewards), _FIRST_REWARDS - len(self._first_rewards)
        largest, gain = float(sizes.max()), float(rewards.max())
        is_record = largest > self._largest_reward or gain > self._largest_gain
        if not largest or not (room or is_record):
            return False
        self._first_rewards += sizes[sizes > 0][:room].tolist()
        self._largest_reward = largest = max(largest, self._largest_reward)
        self._largest_gain = max(gain, self._largest_gain)
        if self._unit_by == "usual":
            unit = self._usual_reward
        else:
            # An agent learns to avoid a huge penalty, and its returns are then made of the
            # other rewards. In the penalty's unit those would be too small to tell apart.
            cap = max(_MOST_ORDINARY_REWARDS * self._usual_reward, self._largest_gain)
            size = min(largest, cap) if self._unit_by == "capped" else largest
            # Powers of ten change seldom, and leave rewards from 1/3 to 3 as they are.
            unit = 10.0 ** math.floor(math.log10(3 * size))
        self.reward_unit = max(unit, 10.0 ** math.ceil(math.log10(largest / _MOST_UNITS)))
        return True

    @property
    def _usual_reward(self) -> float:
        """The lower quartile of the first sizes, which not even a frequent large penalty sets."""
        return sorted(self._first_rewards)[len(self._first_rewards) // 4]

    def _input_values(self) -> dict[str, np.ndarray]:
        values = {}
        for name, (count, mean, squares) in self._moments.items():
            quantities, deviation = (
                np.array(self._layout.parts[name].quantities),
                np.sqrt(squares / count),
            )
            # A number that has not yet varied, beyond rounding, has no scale to go by.
            varies = quantities & (deviation > 1e-7 * abs(mean) + 1e-20)
            values[f"{name}_mean"] = np.tile(mean * quantities, self._frame_stack)
            values[f"{name}_scale"] = np.tile(1 / np.where(varies, deviation, 1), self._frame_stack)
        return values
