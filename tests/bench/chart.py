"""Draws opdock's speed-ups as SVG. It has no background, and its colours are of middle brightness,
so that it suits light and dark pages."""

import statistics
from html import escape

from figures import GROUPS, OURS, REFERENCE, RUNTIME_TITLES, Figures, Row, advantage, advantages
from tables import rounded, threads_text

INK = "#777f89"
COLOURS = {REFERENCE: "#2f81f7", "openvino": "#d29922"}
WIDTH, LEFT, COLUMN, TOP, LINE = 720, 190, 265, 62, 16
PIXELS_PER_UNIT = 50
LONGEST = 3.5
"""A larger speed-up has a bar of this length, with a break in it."""
BOLD = ' font-weight="bold"'


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}"{style}>{escape(words)}</text>'


def bar(x: float, y: float, speed_up: float, colour: str, note: str, style: str) -> list[str]:
    """With a tick where the peer's speed is."""
    width = PIXELS_PER_UNIT * min(speed_up, LONGEST)
    spans = [(0, width)] if speed_up <= LONGEST else [(0, width - 12), (width - 8, 8)]
    return [
        *(
            f'<rect x="{x + start:.1f}" y="{y - 10}" width="{size:.1f}" height="11" '
            f'fill="{colour}"/>'
            for start, size in spans
        ),
        f'<rect x="{x + PIXELS_PER_UNIT}" y="{y - 12}" width="1" height="{LINE}"/>',
        text(x + max(width, PIXELS_PER_UNIT) + 5, y, f"{speed_up:.2f}{note}", style),
    ]


def line(figures: Figures, y: float, title: str, rows: list[Row], style: str = "") -> list[str]:
    """The geometric mean over these rows, for each peer."""
    parts = [text(LEFT - 8, y, title, ' text-anchor="end"' + style)]
    for column, peer in enumerate(figures.versions):
        if speed_ups := advantages([row.latency_ms for row in rows], OURS, over=peer):
            mean = statistics.geometric_mean(speed_ups)
            note = f" ({len(speed_ups)} of {len(rows)})" if len(speed_ups) < len(rows) else ""
            parts += bar(LEFT + column * COLUMN, y, mean, COLOURS[peer], note, style)
    return parts


def label(row: Row) -> str:
    mark = "*" if OURS in row.errors else ""
    return f"{row.title}{mark}, {rounded(statistics.median(row.latency_ms[OURS]))} ms"


def chart(figures: Figures) -> str:
    """At the largest number of threads."""
    grouped = [row for row in figures.rows if row.group]
    if not grouped or any(REFERENCE not in row.latency_ms for row in grouped):
        raise ValueError("a chart needs some models of a group, timed beside ONNX Runtime")
    threads = max(row.threads for row in grouped)
    parts = [
        text(0, 16, "How many times as fast opdock is", ' font-size="15"' + BOLD),
        text(0, 36, f"{threads_text(threads)}, {figures.processor}; geometric means in bold"),
    ]
    for column, (peer, version) in enumerate(figures.versions.items()):
        parts.append(
            text(LEFT + column * COLUMN, TOP, f"as {RUNTIME_TITLES[peer]} {version}", BOLD)
        )
    y = TOP
    for group in GROUPS:
        rows = [row for row in grouped if row.group == group and row.threads == threads]
        if not rows:
            continue
        y += 3 * LINE // 2
        parts += line(figures, y, group, rows, BOLD)
        for row in sorted(rows, key=lambda row: advantage(row.latency_ms, REFERENCE, over=OURS)):
            y += LINE
            parts += line(figures, y, label(row), [row])
    if any(OURS in row.errors for row in grouped):
        y += 2 * LINE
        parts.append(text(0, y, "* End to end, the result is outside the tolerance."))
    height = y + LINE
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    style = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([opening, *parts, "</svg>\n"])
