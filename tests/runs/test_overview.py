"""qarcade says what it runs."""

import inspect
import re

import pytest

from agent.runs import methods
from settings import SPECS
from tests.helpers import CARTPOLE, FAST_PONG, read_csv, snapshot

BEYOND_DQN = "λ-returns", "HL-Gauss", "SOAP", "layer norm", "frame differences", "lagged actor"


def sources(out):
    return {name: (x, why) for name, x, why in re.findall(r"^  --(\w+)=(\S*) +(.*)$", out, re.M)}


def test_a_dry_run_shows_each_setting_in_use_and_its_source_and_writes_nothing(cli):
    out = cli.ok("--double --discount=0.9 --dry_run").out
    found = sources(out)
    assert found["discount"] == ("0.9", "flag") and found["seed"] == ("0", "default")
    assert found["optimizer"] == ("soap", "preset fast")
    assert found["n_step"] == ("16", f"auto: {SPECS['n_step'].formula}")
    assert not found.keys() & {"atoms", "ppo_clip", "per_alpha", "rmsprop_decay", "observation"}
    assert str(cli.data_dir) in out and "GB of memory" in out and not cli.data_dir.exists()


def test_a_dry_run_of_a_stored_run_leaves_it_alone(cli):
    run = cli.train(CARTPOLE, "--steps=8")
    before = snapshot(run)
    found = sources(cli.ok(f"--run_dir={run} --steps=99 --dry_run").out)
    assert (found["steps"], found["n_step"]) == (("99", "flag"), ("3", "the run"))
    assert snapshot(run) == before


def test_the_default_agent_is_never_called_plain_double_dueling_dqn(cli, tmp_path):
    started = cli.ok(FAST_PONG, "--double --dueling --steps=200").out
    cli.ok("--mode=report")
    cli.ok(f"--mode=list --out={tmp_path}/list.csv")
    places = [started, cli.ok("--mode=list").out, read_csv(tmp_path / "list.csv")[0]["agent"]]
    places.append((cli.data_dir / "report/index.html").read_text())
    for text in places:
        assert all(name in text for name in ("double, dueling", *BEYOND_DQN))
    (written,) = cli.data_dir.rglob("methods.txt")
    assert "Daley and Amato 2019. Reconciling" in written.read_text()
    assert "Daley and Amato 2019. Reconciling" in places[-1]


@pytest.mark.parametrize(
    ("flags", "agent"),
    [
        ("--preset=nature", "DQN"),
        (
            "--preset=rainbow",
            "DQN with double, dueling, priorities, noisy layers, 3-step returns, C51",
        ),
        ("--preset=ppo --block_steps=4", "PPO with normalised advantages"),
    ],
)
def test_a_papers_preset_has_only_its_papers_parts(cli, flags, agent):
    out = cli.ok(flags, "--dry_run").out
    assert f"Agent:    {agent}\n" in out
    text, references = " ".join(out.split("Methods:")[1].split("\n\n")[0].split()), out
    for cited in re.findall(r"\(([^()]+ \d{4}[ab]?)\)", text):
        assert f"\n{cited}. " in references


def test_every_citation_has_a_reference_and_every_reference_is_cited():
    source = inspect.getsource(methods).split("_ALGORITHMS = ", 1)[1]
    assert set(re.findall(r"\(([\w .]+ \d{4}[ab]?)\)", source)) == methods._REFERENCES.keys()
