"""The plots of the manual, as SVG."""

import math
import re
from html import escape

from labels import PEERS, in_plot

Times = dict[tuple[str, str], float]

PLOTTED = ("one-per-block", "all-threads")
BARS = (
    "cas-spin",
    "libcu++",
    "ticket-lock",
    "spin-lock",
    "mutex",
    "with-lock",
    "cell",
    "cell-with-lock",
    "combiner",
    "warp-combiner",
    "atomic-add",
    "warp-atomic-add",
)

SWEPT = re.compile(r"sweep-(\d+x\d+)-threads-(\d+)-locks")
# Each subject's colour and dashes. The form in which a warp queues once is the dashed line.
LINES = {
    "spin-lock": ("#e6b800", "none"),
    "mutex": ("#d55e00", "none"),
    "with-lock": ("#d55e00", "5 3"),
    "cell": ("#1a66c2", "none"),
    "cell-with-lock": ("#1a66c2", "5 3"),
    "fenced-cell": ("#56b4e9", "none"),
    "cell-16-bytes": ("#8e5ea2", "none"),
    "combiner": ("#009e73", "none"),
    "warp-combiner": ("#009e73", "5 3"),
}


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def picture(width: int, height: int, caption: str, parts: list[str]) -> str:
    start = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="{height - 8}" fill="#555">{escape(caption)}</text>',
    ]
    return "\n".join([*start, *parts, "</svg>\n"])


def bars(times: Times, card: str) -> str:
    """Bars on a logarithmic axis, one panel per workload."""
    decade, left, row = 72, 175, 24
    panel, parts = left + 5 * decade + 10, []
    for column, workload in enumerate(PLOTTED):
        x = column * panel + left
        lowest = math.floor(math.log10(min(times[workload, subject] for subject in BARS)))
        highest = max(times[workload, subject] for subject in BARS)
        scale = 4.3 * decade / (math.log10(highest) - lowest)
        parts.append(f'<text x="{x}" y="24" font-weight="bold">{workload}</text>')
        for index, subject in enumerate(BARS):
            time, y = times[workload, subject], 40 + row * index
            width = (math.log10(time) - lowest) * scale
            colour = "#9aa0a6" if subject in PEERS else "#1a66c2"
            parts += [
                f'<text x="{x - 8}" y="{y + 13}" text-anchor="end">{escape(in_plot(subject))}</text>',
                f'<rect x="{x}" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>',
                f'<text x="{x + width + 6:.0f}" y="{y + 13}">{figure(time)}</text>',
            ]
    caption = f"Milliseconds on a logarithmic axis; shorter is better. Blue is warpsync. {card}."
    return picture(panel * len(PLOTTED), 86 + row * len(BARS), caption, parts)


def sweep_panel(times: Times, workloads: dict[int, str], left: int, top: int) -> list[str]:
    """Speed-ups over libcu++, with a column for each number of locks."""
    step, height, parts = 72, 190, []
    speed_ups = {
        subject: [
            (left + step * column, times[name, "libcu++"] / times[name, subject])
            for column, name in enumerate(workloads.values())
            if (name, subject) in times
        ]
        for subject in LINES
    }
    powers = [math.log2(ratio) for line in speed_ups.values() for _, ratio in line]
    lowest, highest = min(-1, math.floor(min(powers))), math.ceil(max(powers))

    def level(ratio: float) -> str:
        return f"{top + height * (highest - math.log2(ratio)) / (highest - lowest):.0f}"

    every = 1 + (highest - lowest) // 8
    for ratio in (2.0**power for power in range(lowest, highest + 1) if power % every == 0):
        y, colour = level(ratio), "#333" if ratio == 1 else "#e2e2e2"
        label = f"{ratio:,.0f}×" if ratio >= 1 else f"1/{1 / ratio:.0f}"
        parts.append(f'<path d="M{left} {y}h{step * (len(workloads) - 1)}" stroke="{colour}"/>')
        parts.append(f'<text x="{left - 8}" y="{y}" dy="4" text-anchor="end" fill="#555">{label}</text>')
    for column, locks in enumerate(workloads):
        parts.append(f'<text x="{left + step * column}" y="{top + height + 18}" text-anchor="middle">{locks:,}</text>')
    for subject, (colour, dashes) in LINES.items():
        points = " ".join(f"{x},{level(ratio)}" for x, ratio in speed_ups[subject])
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"/>'
        )
    return parts


def sweep(times: Times, card: str) -> str:
    """The contention sweep, with a panel for each launch."""
    launches: dict[str, dict[int, str]] = {}
    for workload, _ in times:
        if match := SWEPT.fullmatch(workload):
            launches.setdefault(match[1], {})[int(match[2])] = workload
    across, width, height, parts = 3, 315, 255, []
    for index, (subject, (colour, dashes)) in enumerate(LINES.items()):
        x, y = 20 + 180 * (index % 5), 16 + 20 * (index // 5)
        parts.append(f'<path d="M{x} {y}h24" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"/>')
        parts.append(f'<text x="{x + 30}" y="{y + 4}">{escape(in_plot(subject))}</text>')
    for index, (launch, workloads) in enumerate(launches.items()):
        left, top = 60 + width * (index % across), 90 + height * (index // across)
        parts.append(f'<text x="{left}" y="{top - 14}" font-weight="bold">{launch} threads</text>')
        parts += sweep_panel(times, workloads, left, top)
    caption = f"Speed-up over libcu++ (the black line), by the number of locks; higher is better. {card}."
    return picture(width * across, 85 + height * math.ceil(len(launches) / across), caption, parts)
