"""Draws the main models' speeds as SVG. It has no background, and its colours are of middle
brightness, so that it suits light and dark pages."""

import statistics
from html import escape

from figures import OURS, REFERENCE, RUNTIME_TITLES, Figures, advantage, mean_advantage
from tables import rounded, threads_text

INK = "#777f89"
COLOURS = {OURS: "#2f81f7", REFERENCE: "#98a0aa", "openvino": "#d29922"}
WIDTH, LEFT, RIGHT, TOP = 720, 136, 110, 78
BAR, GAP = 13, 12

Group = tuple[str, dict[str, tuple[float, str]]]
"""A title and, by runtime, the length and label of a bar."""


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, runtime: str) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{BAR - 2}"'
    return f'<rect {place} fill="{COLOURS[runtime]}"/>'


def groups_of(figures: Figures, threads: int) -> list[Group]:
    rows = [row for row in figures.rows if row.is_main and row.threads == threads]
    groups: list[Group] = []
    for row in rows:
        bars = {}
        for runtime in filter(row.latency_ms.__contains__, figures.runtimes()):
            speed = advantage(row.latency_ms, runtime, over=REFERENCE)
            latency = rounded(statistics.median(row.latency_ms[runtime]))
            note = ", wrong result" if runtime in row.errors else ""
            bars[runtime] = speed, f"{speed:.2f} ({latency} ms{note})"
        groups.append((row.title, bars))
    latencies = [row.latency_ms for row in rows]
    means = {each: mean_advantage(latencies, each, over=REFERENCE) for each in figures.runtimes()}
    bars = {runtime: (mean, f"{mean:.2f}") for runtime, mean in means.items() if mean}
    return [*groups, ("Geometric mean", bars)]


def heading(figures: Figures, threads: int) -> list[str]:
    title = "Speed relative to ONNX Runtime; longer is faster"
    setting = f"Batch 1, float32, {threads_text(threads)}, {figures.processor}"
    parts = [text(0, 16, title, 'font-size="15" font-weight="bold"'), text(0, 36, setting)]
    x = LEFT
    for runtime in figures.runtimes():
        name = f"{RUNTIME_TITLES[runtime]} {figures.versions.get(runtime, '')}".strip()
        parts += [bar(x, 50, BAR - 2, runtime), text(x + 16, 60, name)]
        x += 40 + 7 * len(name)
    return parts


def chart(figures: Figures) -> str:
    """At the largest number of threads."""
    main = [row for row in figures.rows if row.is_main]
    if not main or any(REFERENCE not in row.latency_ms for row in main):
        raise ValueError("a chart needs some of the nine main models, timed beside ONNX Runtime")
    threads = max(row.threads for row in main)
    groups = groups_of(figures, threads)
    scale = (WIDTH - LEFT - RIGHT) / max(speed for _, bars in groups for speed, _ in bars.values())
    parts = heading(figures, threads)
    y = TOP
    for title, bars in groups:
        weight = ' font-weight="bold"' if title == groups[-1][0] else ""
        parts.append(
            text(LEFT - 8, y + BAR * len(bars) / 2 + 3, title, 'text-anchor="end"' + weight)
        )
        for runtime, (speed, label) in bars.items():
            parts.append(bar(LEFT, y, speed * scale, runtime))
            parts.append(text(LEFT + speed * scale + 5, y + 9.5, label, 'font-size="11"' + weight))
            y += BAR
        y += GAP
    size = f'width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([opening, *parts, "</svg>\n"])
