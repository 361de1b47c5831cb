import pytest

from tests.helpers import CARTPOLE


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--double False", "stray word 'False'"),
        ("--mode train extra", "stray word 'extra'"),
        ("--mode=trian", "is not one of train"),
        ("--dueling=maybe", "neither true nor false"),
        ("--dubble", "nearest: --double"),
        ("--run_name --double", "needs a value"),
        ("--steps", "needs a value"),
        ("--steps=0", "not between"),
        ("--steps=1.5", "whole number"),
        ("--steps=1e999", "not between"),
        ("--learning_rate=nan", "not a number"),
        ("--learning_rate=0,001", "not a number"),
        ("--discount=1.5", "not between 0 and 1"),
        ("--num_envs=1M", "not between 1 and 1,024"),
        ("--env=Breakuot", "nearest: Breakout"),
        ("--env=", "no environment"),
        ("--env=Pong-v3", "does not exist"),
        ("--env=Pendulum-v1 --algorithm=dqn", "use --algorithm=sac or ppo"),
        ("--env=CartPole-v1 --network=nature", "no images"),
        ("--env=CartPole-v1 --augment_shift=4", "needs images"),
        ("--env=CartPole-v1 --sticky=0.25", "for Atari"),
        ("--eval_env=Breakout", "does not fit"),
        ("--network=nature --frame_size=20", "raise --frame_size"),
        ("--layers=32@8x4/4", "neither a convolution"),
        ("--layers=9999,9999,9999,9999", "the limit is"),
        ("--crop=0:500,0:10", "not within"),
        ("--batch_size=64 --replay_size=10", "larger than"),
        ("--replay_size=1e9 --steps=1e10", "lower --replay_size"),
        ("--run_name=../up", "one folder name"),
        ("--in_dir=/nowhere", "holds no run"),
        ("--flagfile=/nowhere", "cannot read"),
        ("--algorithm=sarsa --double", "no maximum"),
        ("--algorithm=sarsa --per", "needs a replay"),
        ("--algorithm=sarsa --munchausen", "pick one"),
        ("--algorithm=pqn --n_step=3", "--q_lambda"),
        ("--algorithm=pqn --head=c51", "needs a distribution"),
        ("--preset=pqn --double", "target network"),
        ("--patience=2 --eval_freq=0", "need evaluations"),
        ("--mode=play", "there is no run"),
        ("--mode=play --checkpoint=newest", "not latest, best or a step"),
        ("--mode=report", "no readable run"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, flags, cause):
    assert cause in cli.refused(flags)
    assert not cli.data_dir.exists()


def test_an_unusable_data_folder_is_named(cli):
    cli.data_dir.write_text("a file")
    assert "cannot write to" in cli.refused(CARTPOLE)


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--checkpoint=best --gif", "this command makes no use of --checkpoint, --gif"),
        ("--crop=0:9,0:9 --noop_max=3", "this env makes no use of --crop, --noop_max"),
        ("--lr_schedule=constant --lr_steps=9", "this variant makes no use of --lr_steps"),
    ],
)
def test_a_flag_that_does_nothing_is_named(cli, flags, warning):
    assert cli.ok(CARTPOLE, "--steps=8", flags).err == f"warning: {warning}\n"


def test_evaluation_checks_its_flags_before_it_plays(cli, tmp_path):
    cli.train(CARTPOLE, "--steps=8")
    assert "give --episodes" in cli.ok("--mode=evaluate --eval_episodes=2").err
    (tmp_path / "results.txt").write_text("mine")
    result = cli(f"--mode=evaluate --out={tmp_path}/results.txt")
    assert (result.status, result.out) == (2, "") and "cannot write" in result.err


def test_an_env_module_that_has_one_of_our_names_is_named_as_the_cause(cli, tmp_path, monkeypatch):
    (tmp_path / "utils.py").touch()
    monkeypatch.chdir(tmp_path)
    assert "please rename yours" in cli.refused("--env=utils:Mine-v0")
