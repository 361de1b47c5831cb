"""What the algorithms with a replay have in common."""

from agent.algorithms.base import Needs, for_q_learning, head_name
from settings import Settings


def replay_needs(s: Settings, store_capacity: int, settings: tuple[str, ...] = ()) -> Needs:
    too_large = f"--batch_size={s.batch_size} is larger than --replay_size={s.replay_size}"
    blocks = f" in blocks of {s.block_steps}" * bool(s.block_steps)
    no_sequences = "--recurrent learns from rollouts; add --algorithm=ppo, a2c, pqn or sarsa"
    needs = Needs(
        store_capacity=store_capacity,
        to_save_memory="--replay_size",
        settings=(
            "batch_size",
            "replay_size",
            "train_freq",
            "target_update_freq",
            "block_steps",
            *settings,
        ),
        refusals=[(s.batch_size > s.replay_size, too_large), (s.recurrent, no_sequences)],
        memory_name="PrioritizedReplay" if s.per else "RandomReplay",
        method_name=head_name(s) or "DQN",
        batches=f"per {s.train_freq} steps, replay {s.replay_size:,}{blocks}",
        acts_beside_learning=s.actor_lag,
    )
    return for_q_learning(s, needs)
