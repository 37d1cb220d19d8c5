"""The matrix of collectives, as a summary and as a picture. Every figure is a speed relative to CUB."""

import math
import re
from html import escape
from statistics import geometric_mean

Times = dict[tuple[str, str], float]

INTEGERS = r"(matrix|warp)-(reduce|all|scan)-u\d\d-.*"
# For each line of a summary: its title, its workloads and its subject.
SUMMARIES = {
    "team": ("`BlockTeam`: reductions and scans, back to back", r"matrix-.*", "team"),
    "once": ("`BlockTeam`: one reduction or scan", r"once-.*", "team"),
    "any-size": ("`block().using`: back to back", r"matrix-.*", "any-size"),
    "once-any-size": ("`block().using`: one call", r"once-.*", "any-size"),
    "sorts": ("`BlockTeam`: sorts", r"block-sort-(?!once).*", "team"),
    "once-sorts": ("`BlockTeam`: one sort", r"block-sort-once-.*", "team"),
    "warps": ("Warps of a `BlockTeam`", r"warp-.*", "team"),
    "warps-any-size": ("Warps of a block of any size", r"warp-.*", "any-size"),
    "device": ("`Device::exclusive_scan`", r"scan-.*", "warpsync"),
    "sm75": ("Integers, built for sm_75", INTEGERS, "team-sm75"),
    "sm80": ("Integers, built for sm_80", INTEGERS, "team"),
}
SERIES = (("team", "#1a66c2", "BlockTeam"), ("any-size", "#e07b00", "block().using"))
KINDS = {"all": "reduce to all", "reduce": "reduce to one", "scan": "scan"}
LOWEST, HIGHEST, PANEL, LEFT, LINE = 0.35, 3.5, 330, 170, 24


def speeds(times: Times, workloads: str, subject: str) -> dict[str, float]:
    return {
        name: times[name, "cub"] / time
        for (name, own), time in times.items()
        if own == subject and re.fullmatch(workloads, name)
    }


def summary(times: Times, request: str) -> list[list[str]]:
    """A line for each name in `request`."""
    rows = [["Speed beside CUB", "Shapes", "Geometric mean", "Worst", "Best"]]
    for title, workloads, subject in (SUMMARIES[name.strip()] for name in request.split(",")):
        found = speeds(times, workloads, subject)
        ends = (min(found, key=found.__getitem__), max(found, key=found.__getitem__))
        cells = [f"{found[name]:.2f}× `{re.sub('^(matrix|once|block-sort(-once)?)-', '', name)}`" for name in ends]
        rows.append([title, str(len(found)), f"{geometric_mean(found.values()):.2f}×", *cells])
    return rows


def line_of(workload: str) -> tuple[str, float]:
    """The line of the picture that a workload is on, and the radius of its dot."""
    _, kind, value, size = workload.split("-")
    return f"{KINDS[kind]}, {value}", 2 + 0.7 * math.log2(int(size) / 64)


def picture(times: Times, card: str) -> str:
    """A line for each collective and type, with a dot for each shape."""
    known = [line_of(name)[0] for name in speeds(times, r"matrix-.*", "team")]
    kinds = [line.split(",")[0] for line in known]
    lines = sorted(dict.fromkeys(known), key=lambda line: kinds.index(line.split(",")[0]))
    top, width = 76, LEFT + 2 * PANEL + 40
    bottom = top + LINE * len(lines)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 50}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="{bottom + 40}" fill="#555">Speed relative to CUB; right is better. '
        f"A larger dot is a larger block. {escape(card)}.</text>",
    ]
    for index, (_, colour, title) in enumerate(SERIES):
        x = LEFT + 150 * index
        parts.append(f'<circle cx="{x + 5}" cy="20" r="5" fill="{colour}"/><text x="{x + 16}" y="24">{title}</text>')
    for index, line in enumerate(lines):
        y = top + LINE * index
        if index % 2 == 0:
            parts.append(f'<rect x="0" y="{y}" width="{width}" height="{LINE}" fill="#f3f5f7"/>')
        parts.append(f'<text x="{LEFT - 12}" y="{y + 16}" text-anchor="end">{line}</text>')
    for column, (title, workloads) in enumerate((("Back to back", "matrix-.*"), ("Once", "once-.*"))):
        left = LEFT + column * (PANEL + 30)

        def across(speed: float, left: int = left) -> str:
            share = math.log(speed / LOWEST) / math.log(HIGHEST / LOWEST)
            return f"{left + PANEL * min(max(share, 0), 1):.1f}"

        parts.append(f'<text x="{across(1)}" y="{top - 14}" text-anchor="middle" font-weight="bold">{title}</text>')
        for tick in (0.5, 0.7, 1, 1.5, 2, 3):
            x, colour = across(tick), "#333" if tick == 1 else "#d0d4d9"
            parts.append(f'<path d="M{x} {top}V{bottom}" stroke="{colour}"/>')
            parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{tick}×</text>')
        for index, (subject, colour, _) in enumerate(SERIES):
            for name, speed in speeds(times, workloads, subject).items():
                line, radius = line_of(name)
                y = top + LINE * lines.index(line) + 8 + 8 * index
                parts.append(f'<circle cx="{across(speed)}" cy="{y}" r="{radius:.1f}" fill="{colour}" opacity=".7"/>')
    return "\n".join([*parts, "</svg>\n"])
