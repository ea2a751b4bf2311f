"""Results, their targets, and the Markdown table that shows them."""

from dataclasses import dataclass

from bench.measure import Usage

MB = 1e6

HEADER = "| Work | Frazil | Beside | Result | Target | Met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Target:
    """A bound to reach, and perhaps a harder one to aim for, both in `unit`: "x", " MB", " s"."""

    higher_is_better: bool
    reach: float
    unit: str
    aim: float | None = None

    def __str__(self) -> str:
        aim = "" if self.aim is None else f", aim {self.aim:g}{self.unit}"
        return f"at {'least' if self.higher_is_better else 'most'} {self.reach:g}{self.unit}{aim}"

    def verdict(self, figure: float) -> str:
        def meets(bound: float) -> bool:
            return figure >= bound if self.higher_is_better else figure <= bound

        if self.aim is not None and meets(self.aim):
            return "yes, and the aim"
        return "yes" if meets(self.reach) else "**no**"


def at_least(reach: float, unit: str = "x", aim: float | None = None) -> Target:
    return Target(True, reach, unit, aim)


def at_most(reach: float, unit: str = "x", aim: float | None = None) -> Target:
    return Target(False, reach, unit, aim)


@dataclass(frozen=True)
class Line:
    """One row of the table. `figure` is in the target's unit, and `meaning` follows it."""

    work: str
    frazil: str
    beside: str
    figure: float
    meaning: str
    target: Target

    def __str__(self) -> str:
        result = f"{self.figure:.3g}" if self.figure < 100 else f"{self.figure:.0f}"
        result = f"{result}{self.target.unit} {self.meaning}".rstrip()
        cells = [self.work, self.frazil, self.beside, result, self.target]
        return f"| {' | '.join(map(str, cells))} | {self.target.verdict(self.figure)} |"


def describe(usage: Usage) -> str:
    return (
        f"{usage.cpu_seconds:.2f} s CPU, {usage.wall_seconds:.2f} s wall, "
        f"{usage.peak_bytes / MB:.0f} MB"
    )


def less_cpu(work: str, frazil: Usage, peer_name: str, peer: Usage, target: Target) -> Line:
    """The usual line: how many times less CPU time Frazil took than its peer."""
    ratio = peer.cpu_seconds / frazil.cpu_seconds
    return Line(work, describe(frazil), f"{peer_name}: {describe(peer)}", ratio, "less CPU", target)
