"""Makes a Gymnasium env from its id or factory, its arguments and its wrappers."""

import contextlib
import functools
import inspect
import json
import re
import sys
import warnings
from dataclasses import dataclass
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
import gymnasium as gym
from gymnasium.envs.registration import EnvSpec as Registration
from gymnasium.vector import VectorEnv

from agent.envs import copies, held_data, ids, snapshot
from agent.envs.native import FirstOfVector
from agent.envs.own_reward import layers, users_wrappers
from agent.user_code.modules import import_user_module
from settings import UsageError

_WRAPPER_NAME = re.compile(r"[\s,]*([\w.]+(?::\w+)?)\s*")
_ADDED_BY_MAKE = ("OrderEnforcing", "PassiveEnvChecker")


@dataclass(frozen=True)
class WrapperCall:
    module: str
    name: str
    kwargs: dict[str, Any]

    def __str__(self) -> str:
        arguments = json.dumps(self.kwargs, sort_keys=True) if self.kwargs else ""
        return f"{self.module}:{self.name}".removeprefix("gymnasium.wrappers:") + arguments


def parse_kwargs(text: str) -> dict[str, Any]:
    try:
        kwargs = json.loads(text or "{}")
    except (ValueError, RecursionError):
        kwargs = None
    if not isinstance(kwargs, dict):
        raise UsageError(f"--env_kwargs={text} is not a JSON object such as '{{\"size\": 5}}'")
    return kwargs


def parse_wrappers(text: str) -> list[WrapperCall]:
    """A name with no module is one of Gymnasium's own. A JSON object may follow each."""
    calls = []
    while text.strip(", "):
        try:
            if not (match := _WRAPPER_NAME.match(text)):
                raise ValueError
            text, kwargs = text[match.end() :], dict[str, Any]()
            if text.startswith("{"):
                kwargs, end = json.JSONDecoder().raw_decode(text)
                text = text[end:]
        except (ValueError, RecursionError):
            raise UsageError(
                f'--wrappers: {text!r} is not like module:Class or Class{{"name": 1}}'
            ) from None
        module, _, name = match[1].replace(":", ".").rpartition(".")
        calls.append(WrapperCall(module or "gymnasium.wrappers", name, kwargs))
    return calls


def register_factory(factory: Any) -> str:
    """Returns the id under which this process, and its workers, can make that env.

    `factory` may also be an env or a vector env that is already made."""
    if isinstance(factory, gym.Env | VectorEnv):
        inner, factory = factory.unwrapped, copies.Given(factory)
        name = inner.spec.name if isinstance(inner.spec, Registration) else type(inner).__name__
        name = re.sub(r"\W", "_", name)
    else:
        name = getattr(getattr(factory, "func", factory), "__name__", "")
    env_id = f"{ids.FACTORY_PREFIX}{name if name.isidentifier() else 'env'}-v0"
    ids.FACTORIES[env_id] = factory
    return env_id


def make(
    env_id: str, env_kwargs: str, wrappers: str, draws: bool = True, num_envs: int = 1
) -> gym.Env[Any, Any]:
    """`num_envs` is for an id that has only a vector env."""
    name, kwargs, calls = ids.split(env_id)[1], parse_kwargs(env_kwargs), parse_wrappers(wrappers)
    draws |= bool(wrappers)  # One of them may make its observations from the picture.
    with warnings.catch_warnings(), contextlib.ExitStack() as on_failure:
        warnings.simplefilter("ignore")
        factory = ids.FACTORIES.get(name)
        made = factory(**kwargs) if factory else _make(name, kwargs, draws, num_envs)
        if not isinstance(made, gym.Env | VectorEnv):
            raise TypeError(f"it is a {type(made).__qualname__}, not a gymnasium.Env")
        if not copies.is_given(name):
            on_failure.callback(made.close)
        if isinstance(made, VectorEnv) and calls:
            raise UsageError("--wrappers are for single envs; wrap the vector env as you make it")
        env: gym.Env[Any, Any] = FirstOfVector(made) if isinstance(made, VectorEnv) else made
        for call in calls:
            env = _wrapper(call)(env, **call.kwargs)
        on_failure.pop_all()
    return env


def made_with(env: gym.Env[Any, Any], env_id: str) -> dict[str, str]:
    """What would make it another task if it changed. Code is left out, so bugs can be mended."""
    inner = (env.member if isinstance(env, FirstOfVector) else env).unwrapped
    facts: dict[str, Any] = {"class": type(inner).__name__}
    if isinstance(env, FirstOfVector) and env.spec:
        facts["id"] = env.spec.id
    if copies.is_given(env_id) and not env.unwrapped.spec:
        facts |= held_data.arguments_of(inner)
    if spec := env.unwrapped.spec:
        facts |= {name: x for name, x in spec.kwargs.items() if name != "render_mode"}
    wrappers: list[str] = []
    while isinstance(env, gym.Wrapper):
        if (name := type(env).__name__) not in _ADDED_BY_MAKE:
            wrappers.insert(0, name)
            facts |= {f"{name}.{k}": x for k, x in vars(env).get("_saved_kwargs", {}).items()}
        env = env.env
    facts["wrappers"] = wrappers
    factory = ids.FACTORIES.get(env_id) or (spec and spec.entry_point)
    if values := _values_in(factory):
        facts["factory's values"] = values
    if tables := held_data.digest_of_tables(
        [*facts.values(), not copies.is_given(env_id) and factory]
    ):
        facts["tables"] = tables
    return {name: snapshot.as_text(value) for name, value in facts.items()}


def wrapper_names(env: gym.Env[Any, Any], wrappers: str) -> tuple[str, ...]:
    """The user's wrappers with their arguments, innermost first: any that the factory or the
    registration applied, and then those of --wrappers."""
    calls = parse_wrappers(wrappers)
    names = []
    for wrapper in users_wrappers(list(layers(env))[len(calls)]):
        kwargs = vars(wrapper).get("_saved_kwargs", {})  # Only if it records its arguments.
        arguments = ", ".join(f"{name}={snapshot.as_text(x)}" for name, x in kwargs.items())
        names.append(type(wrapper).__name__ + f"({arguments})" * bool(arguments))
    return (*names, *map(str, calls))


class CannotShare(UsageError):
    """The env exists only in this process."""


def share_with_worker(env_id: str, wrappers: str) -> bytes:
    """What only this process knows of an env, if a script or a notebook defined it."""
    if copies.is_given(env_id):
        raise CannotShare(
            f"{env_id} is an env object, which cannot go to a worker process; pass a function that "
            "makes the env"
        )
    # A factory may make any id that the script has registered, so those go along too.
    known = ids.FACTORIES.get(env_id) or gym.registry.get(env_id)
    registered = [spec for spec in gym.registry.values() if _is_in_script(spec.entry_point)]
    in_script = [call.name for call in parse_wrappers(wrappers) if call.module == "__main__"]
    classes = {name: getattr(sys.modules["__main__"], name) for name in in_script}
    try:
        return bytes(cloudpickle.dumps((env_id, known, registered, classes)))
    except Exception as error:
        raise CannotShare(
            f"{env_id} cannot go to a worker process ({error}); give --env_workers=0"
        ) from None


def adopt(shared: bytes) -> None:
    """In a worker, from the trainer that started it."""
    env_id, known, registered, classes = cloudpickle.loads(shared)
    vars(sys.modules["__main__"]).update(classes)
    gym.registry.update({spec.id: spec for spec in registered})
    if known:
        (ids.FACTORIES if callable(known) else gym.registry)[env_id] = known


def _is_in_script(entry_point: Any) -> bool:
    return getattr(getattr(entry_point, "func", entry_point), "__module__", "") == "__main__"


def _make(name: str, kwargs: dict[str, Any], draws: bool, num_envs: int) -> Any:
    spec = gym.registry.get(name)
    if spec and spec.entry_point is None:
        sized: dict[str, Any] = {"num_envs": num_envs} | kwargs
        make: Any = functools.partial(gym.make_vec, name, **sized)
    else:
        make = functools.partial(gym.make, name, disable_env_checker=True, **kwargs)
    env = make()
    can_draw = "rgb_array" in env.metadata.get("render_modes", ())
    if "render_mode" in kwargs or not (draws and can_draw):
        return env
    env.close()  # First, as there may be room for only one.
    try:
        return make(render_mode="rgb_array")
    except TypeError:  # It lists the mode but takes no such argument.
        return make()


def _wrapper(call: WrapperCall) -> Any:
    found = getattr(import_user_module(call.module), call.name, None)
    if not isinstance(found, type) or not issubclass(found, gym.Wrapper):
        raise UsageError(f"--wrappers: {call.module} has no gymnasium.Wrapper named {call.name}")
    return found


def _values_in(factory: Any) -> list[Any]:
    """The arguments that it has bound, and the data that it holds or refers to."""
    if isinstance(factory, functools.partial):
        return [*factory.args, factory.keywords]
    if not inspect.isfunction(factory):
        return []
    seen = inspect.getclosurevars(factory)
    held = [*factory.__code__.co_consts[1:], *seen.nonlocals.values(), *seen.globals.values()]
    held += factory.__defaults__ or ()
    return [x for x in held if not (callable(x) or isinstance(x, ModuleType | CodeType))]
