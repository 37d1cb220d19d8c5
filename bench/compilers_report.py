"""The same kernels under both compilers. Every figure is Rust-CUDA's time over that of our builder."""

import re
from statistics import geometric_mean

import labels
from plots import Times

OWN, THEIRS = "@warpsync-build", "@rust-cuda"
# For each line: its title, and the `workload/subject` of its rows.
LINES = {
    "`Mutex`": r".*/(mutex|with-lock)",
    "`Combiner`": r".*/.*(combiner|merged).*",
    "Block reduce": r"(matrix|once)-(reduce|all)-.*",
    "Block scan": r"(matrix|once)-scan-.*",
    "Block sort": r"block-sort-.*",
    "Other locks, the queue and warp collectives": r".*",
}


def summary(times: Times) -> list[list[str]]:
    """Each row of the results counts in the first line that it matches."""
    left = {
        f"{workload}/{subject.removesuffix(THEIRS)}": time / times[workload, subject.replace(THEIRS, OWN)]
        for (workload, subject), time in times.items()
        if subject.endswith(THEIRS)
    }
    rows = [["Time under Rust-CUDA", "Rows", "Geometric mean", "Over 1.1×", "Best", "Worst"]]
    for title, pattern in LINES.items():
        found = {name: left.pop(name) for name in list(left) if re.fullmatch(pattern, name)}
        ratios, worst = found.values(), max(found, key=found.__getitem__)
        slow = sum(ratio > 1.1 for ratio in ratios)
        workload, subject = worst.split("/")
        form = labels.OURS.get(subject, f"`{subject.removeprefix('warpsync-')}`")
        ends = [f"{min(ratios):.2f}×", f"{found[worst]:.2f}× {form} in `{workload}`"]
        rows.append([title, str(len(found)), f"{geometric_mean(ratios):.2f}×", str(slow), *ends])
    return rows
