import json
import sys

import pytest

from tests.helpers import CARTPOLE, read_json


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"env": "payload:X-v0"}, "may not run code"),
        ({"env": "this:X-v0"}, "may not run code"),
        ({"eval_env": "payload:X-v0"}, "not a spelling"),
    ],
)
def test_a_run_folder_cannot_make_us_import_a_module(cli, monkeypatch, change, cause):
    run = cli.train(CARTPOLE, "--steps=160")
    (run / "payload.py").write_text("open('ran', 'w')")
    (run / "settings.json").write_text(json.dumps(read_json(run / "settings.json") | change))
    monkeypatch.chdir(run)
    for mode in ("train", "play"):
        assert cause in cli.refused(f"--mode={mode} --run_dir=.")
    assert not (run / "ran").exists() and not {"this", "payload"} & sys.modules.keys()
