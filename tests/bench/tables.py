"""Prints the benchmark's figures as Markdown."""

import statistics
from collections.abc import Callable

from figures import (
    GROUPS,
    OURS,
    RUNTIME_TITLES,
    Figures,
    Row,
    Samples,
    advantage,
    advantages,
    ratios,
)

Cells = list[str]


def print_table(caption: str, header: Cells, rows: list[Cells]) -> None:
    if not rows:
        return
    lines = [header, *(row + [""] * (len(header) - len(row)) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n{caption}\n")
    for name, *numbers in lines:
        cells = [name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])]
        print(f"| {' | '.join(cells)} |")


def rounded(value: float) -> str:
    """To three digits, or to a whole number."""
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def threads_text(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def with_spread(values: list[float]) -> str:
    """The median, and half of the range between the quartiles."""
    if len(values) < 4:
        return f"{statistics.median(values):.2f}"
    low, median, high = statistics.quantiles(values, method="inclusive")
    return f"{median:.2f} ±{(high - low) / 2:.2f}"


def comparison_header(figures: Figures) -> Cells:
    titles = [RUNTIME_TITLES[runtime] for runtime in figures.runtimes()]
    return ["Model", *titles, *(f"Over {title}" for title in titles[1:])]


def comparison(figures: Figures, row: Row, samples: Samples) -> Cells:
    cells = [row.title]
    for runtime in figures.runtimes():
        mark = "*" if runtime in row.errors else ""
        cells.append(
            rounded(statistics.median(samples[runtime])) + mark if runtime in samples else ""
        )
    return cells + [
        with_spread(ratios(samples[peer], samples[OURS])) if peer in samples else ""
        for peer in figures.versions
    ]


def summary(figures: Figures, rows: list[Samples]) -> list[Cells]:
    """A peer's figures cover the models that it could run."""
    if len(rows) < 2 or not figures.versions:
        return []
    columns = [advantages(rows, OURS, over=peer) for peer in figures.versions]

    def line(title: str, statistic: Callable[[list[float]], float]) -> Cells:
        cells = [title, *[""] * len(figures.runtimes())]
        for column in columns:
            coverage = f" ({len(column)} of {len(rows)})" if len(column) < len(rows) else ""
            cells.append(f"{statistic(column):.2f}{coverage}" if column else "")
        return cells

    return [
        line("Geometric mean", statistics.geometric_mean),
        line("Median", statistics.median),
        line("Lowest", min),
    ]


def rate_and_share(figures: Figures, row: Row) -> Cells:
    """opdock's, against whichever peak bounds the model."""
    if row.work is None or row.work.operations == 0:
        return []
    peaks = [peak for peak in figures.peaks if peak.threads == row.threads]
    gigaflops = next(peak.gigaflops for peak in peaks if peak.instructions == figures.instructions)
    bandwidth = max(peak.gigabytes_per_second for peak in peaks)
    nanoseconds = 1e6 * statistics.median(row.latency_ms[OURS])
    computed, read = row.work.operations / nanoseconds, row.work.bytes_read / nanoseconds
    if computed / gigaflops >= read / bandwidth:
        return [f"{rounded(computed)} GFLOP/s", f"{computed / gigaflops:.0%}"]
    return [f"{rounded(read)} GB/s", f"{read / bandwidth:.0%}"]


def print_latencies(figures: Figures, rows: list[Row], threads: int) -> None:
    for group in (*GROUPS, None):
        members = [row for row in rows if row.group == group]
        print_table(
            f"{group or 'Further rows'}. "
            f"Latency in ms at {threads_text(threads)}, and opdock's speed-up:",
            [*comparison_header(figures), "opdock's rate", "Of peak"],
            [
                comparison(figures, row, row.latency_ms) + rate_and_share(figures, row)
                for row in members
            ]
            + summary(figures, [row.latency_ms for row in members if group]),
        )


def print_new_shapes(figures: Figures, rows: list[Row]) -> None:
    def cost(row: Row, runtime: str) -> str:
        if runtime not in row.repeated_ms:
            return ""
        return with_spread(ratios(row.latency_ms[runtime], row.repeated_ms[runtime]))

    runtimes = figures.runtimes()
    print_table(
        "The time of a run with a new shape, divided by that of the same run repeated:",
        ["Model", *(RUNTIME_TITLES[runtime] for runtime in runtimes)],
        [[row.title, *(cost(row, each) for each in runtimes)] for row in rows if row.repeated_ms],
    )


def print_start(figures: Figures, rows: list[Row], what: str, of: Callable[[Row], Samples]) -> None:
    measured = [row for row in rows if of(row)]
    print_table(
        f"{what}, and the peer's figure divided by opdock's:",
        comparison_header(figures),
        [comparison(figures, row, of(row)) for row in measured]
        + summary(figures, [of(row) for row in measured]),
    )


def print_figures(figures: Figures) -> None:
    peers = "".join(f", {RUNTIME_TITLES[peer]} {v}" for peer, v in figures.versions.items())
    print(f"\n{figures.processor}; opdock with {figures.instructions}{peers}")
    for threads in sorted({row.threads for row in figures.rows}):
        rows = [row for row in figures.rows if row.threads == threads]
        print_latencies(figures, rows, threads)
        for row in rows:
            for runtime, error in row.errors.items():
                print(
                    f"\n\\* {row.title}: {RUNTIME_TITLES[runtime]} differs from ONNX Runtime "
                    f"by {rounded(error)} tolerances."
                )
        print_new_shapes(figures, rows)
        print_start(figures, rows, "Load plus first result in ms", lambda row: row.first_result_ms)
        print_start(figures, rows, "Peak memory in MB", lambda row: row.peak_megabytes)
    print_table(
        "The machine's peaks:",
        ["Instructions", "Threads", "FMA, GFLOP/s", "Reading memory, GB/s"],
        [
            [
                peak.instructions,
                str(peak.threads),
                *map(rounded, (peak.gigaflops, peak.gigabytes_per_second)),
            ]
            for peak in figures.peaks
        ],
    )


def progress_line(row: Row) -> str:
    speed_ups = "".join(
        f", {advantage(row.latency_ms, OURS, over=peer):.2f} over {RUNTIME_TITLES[peer]}"
        for peer in row.latency_ms
        if peer != OURS
    )
    latency = rounded(statistics.median(row.latency_ms[OURS]))
    return f"{row.title}, {threads_text(row.threads)}: {latency} ms{speed_ups}"
