"""What the algorithms with a replay have in common."""

from agent.algorithms.base import Needs, head_name
from settings import Settings


def replay_needs(s: Settings, store_capacity: int, settings: tuple[str, ...] = ()) -> Needs:
    too_large = f"--batch_size={s.batch_size} is larger than --replay_size={s.replay_size}"
    blocks = f" in blocks of {s.block_steps}" * bool(s.block_steps)
    return Needs(
        store_capacity=store_capacity,
        to_save_memory="--replay_size",
        settings=("replay_size", "train_freq", "target_update_freq", "block_steps", *settings),
        refusals=[(s.batch_size > s.replay_size, too_large)],
        memory_name="PrioritizedReplay" if s.per else "RandomReplay",
        method_name=head_name(s) or "DQN",
        batches=f"per {s.train_freq} steps, replay {s.replay_size:,}{blocks}",
        acts_beside_learning=s.actor_lag,
    )
