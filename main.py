"""The command line: flags, generated from the settings, select one mode."""

import importlib
import keyword
import signal
import sys
from typing import Any

from absl import flags

import settings
from agent.user_code import faults
from settings import SPECS, RunError, UsageError
from utils.cli import console, flag_help
from utils.cli.flagfile import read_flagfile
from utils.cli.values import nearest_names, parse_value, respell_name
from utils.run_folder.layout import user_path
from utils.system import machine, provenance
from utils.system.signals import interrupts_kept, termination_unwinds


class SettingFlag(flags.Flag):  # type: ignore[type-arg]
    def __init__(self, spec: settings.Spec) -> None:
        parser: Any = flags.ArgumentParser()
        super().__init__(parser, None, spec.name, None, spec.help, boolean=spec.kind is bool)

    def parse(self, argument: Any) -> None:
        value = parse_value(self.name, argument)
        adds_a_line = self.name in settings.REPEATED and self.present
        self.value = f"{self.value}\n{value}" if adds_a_line else value
        self.present += 1


def parse_flags(arguments: list[str]) -> dict[str, Any]:
    """The flags that were given. The command line beats a flagfile, wherever that is named."""
    # Our own registry: absl's global one already has a --log_dir.
    registry = flags.FlagValues()  # type: ignore[no-untyped-call]
    for spec in SPECS.values():
        flags.DEFINE_flag(SettingFlag(spec), registry)

    typed, words = [], iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name not in ("--flagfile", "-flagfile"):
            typed.append(word)
            continue
        if not (path := value if equals else next(words, "")):
            raise UsageError("--flagfile needs a file's name")
        for place, flag in read_flagfile(user_path(path)):
            try:
                _apply(registry, [flag])
            except UsageError as error:
                raise UsageError(f"{place}: {error}") from None
    _apply(registry, typed)
    return {name: registry[name].value for name in SPECS if registry[name].present}


def _apply(registry: flags.FlagValues, words: list[str]) -> None:
    words = [_respell(word) for word in words]
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        name = word.removeprefix("--")
        if (
            word != name
            and name in SPECS
            and SPECS[name].kind is not bool
            and following[:2] == "--"
        ):
            raise UsageError(f"{word} needs a value, as in {word}=VALUE")
    try:
        stray = registry(["qarcade", *words])[1:]
    except flags.UnrecognizedFlagError as error:
        hint = nearest_names(error.flagname, prefix="--")
        raise UsageError(f"there is no flag --{error.flagname[:60]}; {hint}") from None
    except (flags.Error, ValueError) as error:
        raise UsageError(str(error)) from None
    if stray:
        raise UsageError(f"stray word {stray[0]!r}; write --name=value, or --noNAME for off")


def _respell(word: str) -> str:
    name, equals, value = word.partition("=")
    if not name.startswith("--"):
        return word
    return f"--{respell_name(name[2:])}{equals}{value}"


def main(arguments: list[str] | None = None) -> int:
    """Returns the exit status."""
    console.reopen_closed_streams()
    machine.process_is_ours = arguments is None
    try:
        with termination_unwinds(), interrupts_kept():
            return _run(sys.argv[1:] if arguments is None else arguments)
    except UsageError as error:
        console.fail(str(error))
        return 2
    except RunError as error:
        console.fail(str(error))
        return 1
    except OSError as error:
        console.fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if not faults.is_users(error):
            raise
        console.fail(faults.explain(error))
        return 1


def _run(arguments: list[str]) -> int:
    if {"--version", "-version"} & set(arguments):
        console.say(provenance.version_line())
        return 0
    # Imported here, where a Ctrl-C during the second that they take is caught.
    from agent.runs import rules
    from agent.runs.command import Command

    if {"--help", "-h", "-help", "--helpfull", "--helpshort"} & set(arguments):
        console.say(flag_help.help_text(rules.catalogue()))
        return 0
    command = Command.parse(parse_flags(arguments))
    if unused := command.unused_options():
        console.warn(f"this command makes no use of --{', --'.join(unused)}")
    name = command.options.mode + "_" * keyword.iskeyword(command.options.mode)
    return int(importlib.import_module(f"agent.modes.{name}").run(command))


if __name__ == "__main__":
    sys.exit(main())
