"""Ray, as a sweep uses it: checks the nodes, and runs attempts at trials on them."""

import contextlib
import json
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from agent.sweep import node
from agent.sweep.grid import Trial
from agent.sweep.private_ray import private_ray
from agent.user_code import sending
from settings import Options, RunError, UsageError
from utils.run_folder.layout import user_path
from utils.system import machine, parcel, provenance
from utils.system.ray_cluster import joined, load_ray
from utils.tracking.callback import variables_of

_PROBE_SECONDS = 120


@contextlib.contextmanager
def connect(options: Options) -> Iterator["Cluster"]:
    ray = load_ray(loopback=not options.ray_address)
    marker = user_path(options.data_dir).absolute() / f".sweep-{uuid.uuid4().hex}"
    with joined(ray, options.ray_address) if options.ray_address else private_ray(ray):
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
        try:
            yield Cluster(ray, marker, options.trial_gpus)
        except ray.exceptions.RayError as error:
            raise RunError(
                f"Ray failed, and the same command continues the sweep: {error!s:.300}"
            ) from None
        finally:
            marker.unlink(missing_ok=True)


class Attempt:
    def __init__(self, ray: Any, runner: Any) -> None:
        self._ray, self._runner = ray, runner
        self._started, self._ended = runner.started.remote(), runner.wait.remote()

    def has_started(self) -> bool:
        return bool(self._ray.wait([self._started], timeout=0)[0])

    def has_ended(self) -> bool:
        return bool(self._ray.wait([self._ended], timeout=0)[0])

    def stop(self) -> None:
        """Asks for a last save."""
        self._runner.stop.remote()

    def close(self) -> tuple[str | None, list[str]]:
        """Frees the resources. Returns the error, if the trial did not finish, and its warnings."""
        try:
            return self._ray.get(self._ended) if self.has_ended() else ("it was stopped", [])
        except self._ray.exceptions.RayError as error:
            lines = str(getattr(error, "cause", None) or error).strip().splitlines()
            return f"its Ray worker or node was lost: {lines[-1][:300]}", []
        finally:
            self._ray.kill(self._runner)


class Cluster:
    def __init__(self, ray: Any, marker: Path, gpus: float) -> None:
        self._ray, self._marker, self._gpus = ray, marker, gpus
        ray.cloudpickle.register_pickle_by_value(node)
        ray.cloudpickle.register_pickle_by_value(parcel)
        self._runner = ray.remote(node.Runner)
        self._code = ray.put(sending.pack())
        self._probed: set[str] = set()

    def cpus(self) -> int:
        return int(sum(found["Resources"]["CPU"] for found in self._nodes()))

    def check_fit(self, trials: Sequence[Trial]) -> None:
        """Refuses a trial that Ray would keep waiting for ever."""
        nodes = self._nodes()
        for trial in trials:
            needs = {"CPU": trial.cpus, "memory": trial.memory_bytes, "GPU": self._gpus}
            if not any(all(n["Resources"].get(k, 0) >= needs[k] for k in needs) for n in nodes):
                raise UsageError(
                    f"{trial.label}: no node has {trial.cpus} CPUs, {self._gpus:g} GPUs and "
                    f"{trial.memory_bytes / 1e9:,.1f} GB of memory; lower --threads, --trial_gpus "
                    "or --replay_size"
                )

    def check_new_nodes(self) -> None:
        """One that cannot train would fail fast, always have room, and so fail every trial."""
        ray, nodes = self._ray, [n for n in self._nodes() if n["NodeID"] not in self._probed]
        if not nodes:
            return
        probe, pin = ray.remote(node.find_problem), ray.util.scheduling_strategies
        answers = [
            probe.options(
                num_cpus=0,
                scheduling_strategy=pin.NodeAffinitySchedulingStrategy(n["NodeID"], soft=False),
            ).remote(str(self._marker))
            for n in nodes
        ]
        for found, answer in zip(nodes, answers, strict=True):
            name = f"the Ray node {found['NodeManagerHostname']} ({found['NodeManagerAddress']})"
            try:
                problem = ray.get(answer, timeout=_PROBE_SECONDS)
            except ray.exceptions.RayError as error:
                if found["NodeID"] not in {n["NodeID"] for n in self._nodes()}:
                    continue  # Lost meanwhile.
                raise RunError(f"{name} did not answer: {error!s:.300}") from None
            if problem:
                raise UsageError(f"{name} {problem}")
            self._probed.add(found["NodeID"])

    def start(self, trial: Trial) -> Attempt:
        limits = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", machine.CPU_COUNT_VARIABLE
        environment = dict.fromkeys(limits, str(trial.cpus))
        environment[provenance.COMMIT_VARIABLE] = provenance.commit()
        # A joined cluster's nodes do not inherit this process's environment.
        environment |= variables_of(trial.plan.record.settings.track)
        if not self._gpus:
            environment["CUDA_VISIBLE_DEVICES"] = ""
        runner = self._runner.options(
            num_cpus=trial.cpus, num_gpus=self._gpus, memory=trial.memory_bytes, max_concurrency=2
        )
        job = json.dumps(trial.job() | {"marker": str(self._marker)})
        return Attempt(self._ray, runner.remote(self._code, job, environment))

    def _nodes(self) -> list[dict[str, Any]]:
        return [n for n in self._ray.nodes() if n["Alive"] and n["Resources"].get("CPU")]
