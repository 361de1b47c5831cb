"""Says what a training command will run: a few lines at its start, or everything for --dry_run."""

import textwrap

from agent.algorithms import algorithm_of
from agent.envs import ids
from agent.runs import rules
from agent.runs.plan import Plan
from agent.runs.presets import WITHOUT_STICKY_ACTIONS
from agent.runs.recipes import explain
from agent.training import footprint
from settings import GROUPS, NO_ENV, SPECS, Options, show
from utils.cli import console
from utils.run_folder.layout import RunFolder


def say_start(plan: Plan) -> None:
    s, game, recipe = plan.record.settings, plan.record.settings.env, explain(plan.record)
    if rom := ids.parse(s.env).rom:
        game += f" ({rom}), frame skip {s.frame_skip or '2-4'}, sticky actions {s.sticky:g}"
    masked = ", masked (--noaction_masks ignores the masks)" * s.action_masks
    if s.sticky and s.preset in WITHOUT_STICKY_ACTIONS:
        console.say(
            f"Note:     {s.env} has sticky actions, which the paper behind --preset={s.preset} did "
            "not use; --sticky=0 turns them off"
        )
    console.say(f"Run:      {plan.folder.root}")
    console.say(f"Env:      {game}, {plan.spec.action_layout.describe()}{masked}")
    if observer := plan.spec.observer:
        console.say(
            f"Sees:     {observer.describe()} (--observation=picture|grid|vector overrides)"
        )
    if dataset := plan.dataset:
        use = f"alone for {s.pretrain_steps:,} steps, and then together with its own experience"
        console.say(
            f"Dataset:  {dataset.name}, {console.count(dataset.episodes, 'episode')} and "
            f"{dataset.steps:,} steps; it learns from them {'alone' if s.offline else use}"
        )
    if s.env == NO_ENV and not s.eval_env:
        console.say("Note:     no env is known, so nothing is evaluated; --env names one")
    console.say(f"Agent:    {recipe.agent}")
    console.say(
        f"Network:  {'x'.join(map(str, plan.spec.state_shape(s.frame_stack)))} -> {s.layers}"
    )
    source = ""
    if "train_freq" in recipe.in_use:
        source = f" per {s.train_freq} steps" + f", replay {s.replay_size:,}" * (not s.offline)
    elif "rollout_steps" in recipe.in_use:
        source = f" from rollouts of {s.rollout_steps}"
    console.say(
        f"Learning: preset {s.preset}, {s.steps:,} steps, {console.count(s.num_envs, 'env')}, "
        f"batch {algorithm_of(s).batch_size(s)}{source}, {s.optimizer} {s.learning_rate:g}"
    )
    if s.track != "none":  # A run keeps this flag, and may be someone else's.
        console.say(f"Sends to: {s.track} (--track=none stops that)")
    console.say(f"Watch:    {tensorboard_command(plan.folder)}")


def say_next_steps(plan: Plan) -> None:
    s, run = plan.record.settings, f"--run_dir={plan.folder.root}"
    if s.env == NO_ENV and not s.eval_env:
        console.say(f"Export:       {console.command('--mode=export', run)}")
    else:
        console.say(f"Play:         {console.command('--mode=play', run)}")
    if s.offline and s.env != NO_ENV and not algorithm_of(s).is_offline:
        console.say(
            f"Go online:    {console.command(run, '--nooffline', f'--steps={2 * s.steps}')}"
        )
    console.say(f"TensorBoard:  {tensorboard_command(plan.folder)}")


def say_everything(plan: Plan) -> None:
    s, spec = plan.record.settings, plan.spec
    say_start(plan)
    memory = footprint.memory_bytes(s, spec, plan.dataset) / 1e9
    disk = footprint.disk_bytes(s, spec) / 1e9
    console.say(f"Needs:    about {memory:,.1f} GB of memory and {disk:,.2f} GB of disk")
    unused = {*rules.unused_by_variant(s)}
    unused |= {*rules.unused_by_env(bool(ids.rom_of(s.env)), spec.layout.kind)}
    for group in (group for group in GROUPS if group is not Options):
        names = [name for name in SPECS if SPECS[name].group is group and name not in unused]
        if names:
            console.say(f"\n{group.__doc__}:")
        for name in names:
            console.say(f"  {f'--{name}={show(getattr(s, name))}':<44} {plan.sources[name]}")
    text, _, references = explain(plan.record).methods.partition("\n\n")
    console.say(f"\nMethods:\n{textwrap.fill(text, 100)}\n\n{references}\n")
    console.say(
        f"This would {'start' if plan.is_new else 'continue'} the run. Nothing was written."
    )


def tensorboard_command(folder: RunFolder) -> str:
    return console.quoted(["tensorboard", "--logdir", str(folder.summaries)])
