"""What a run's settings mean, which only the agent can say, and how that reads."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from settings import SPECS, Variant, show
from utils.run_folder.run_record import RunRecord


@dataclass(frozen=True)
class Recipe:
    in_use: dict[str, object]  # The learning settings that its variant uses, but for env and seed.
    departures: dict[str, object]  # Those of them that differ from its preset.
    rom: str  # Empty outside Atari.
    additions: tuple[str, ...]  # All that makes the agent differ from its textbook algorithm.
    methods: str  # A paragraph, and its references.

    @property
    def algorithm(self) -> str:
        name = str(self.in_use["algorithm"])
        return name if ":" in name else name.upper()

    @property
    def agent(self) -> str:
        return self.algorithm + f" with {', '.join(self.additions)}" * bool(self.additions)

    @property
    def variant(self) -> str:
        """Such as DQN double dueling."""
        names = [name for name in self.departures if SPECS[name].group is Variant]
        return " ".join([self.algorithm, *self.words(names)])

    def changes(self, among: Iterable[str] = SPECS) -> list[str]:
        """The other departures."""
        wanted = self.departures.keys() & among
        return self.words(n for n in SPECS if n in wanted and SPECS[n].group is not Variant)

    def words(self, names: Iterable[str]) -> list[str]:
        """Those of these settings that it uses, as their flags would read."""
        return [
            f"{'no' * (not value)}{name}" if isinstance(value, bool) else f"{name}={show(value)}"
            for name, value in ((name, self.in_use[name]) for name in names if name in self.in_use)
        ]


Explain = Callable[[RunRecord], Recipe]
