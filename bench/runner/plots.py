"""Line plots on logarithmic axes, as SVG."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from .entrants import LIMIT, OURS

WIDTH, HEIGHT = 460, 330
LEFT, RIGHT, TOP, BOTTOM = 56, 436, 56, 286
# Colours that stay distinct under colour blindness.
STYLES = {
    OURS: 'stroke="#0072b2" stroke-width="2.5"',
    "UCX": 'stroke="#d55e00" stroke-width="1.5"',
    "libfabric": 'stroke="#009e73" stroke-width="1.5"',
    LIMIT: 'stroke="#777" stroke-width="1.5" stroke-dasharray="4 3"',
}

Curves = dict[str, list[tuple[int, float]]]


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    x_ticks: dict[int, str]
    series: Curves


def scale(low: float, high: float, start: int, end: int) -> Callable[[float], float]:
    return lambda value: start + (end - start) * math.log(value / low) / math.log(high / low)


def y_ticks(values: list[float]) -> list[float]:
    low, high = min(values), max(values)
    steps = (1, 2, 5) if high / low < 100 else (1,)
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    ticks = [step * 10.0**power for power in powers for step in steps]
    first = max(tick for tick in ticks if tick <= low)
    last = min(tick for tick in ticks if tick > high)
    return [tick for tick in ticks if first <= tick <= last]


def text(x: float, y: float, words: str, anchor: str = "middle", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{style}>{words}</text>'


def polyline(points: list[tuple[float, float]], style: str = 'stroke="#e4e4e4"') -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" {style}/>'


def svg(plot: Plot) -> str:
    ticks = y_ticks([value for points in plot.series.values() for _, value in points])
    to_x = scale(min(plot.x_ticks), max(plot.x_ticks), LEFT, RIGHT)
    to_y = scale(ticks[0], ticks[-1], BOTTOM, TOP)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        'font-family="sans-serif" font-size="11" fill="#222">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(WIDTH / 2, 20, plot.title, style=' font-size="13" font-weight="bold"'),
        text((LEFT + RIGHT) / 2, BOTTOM + 34, plot.x_label),
    ]
    for tick in ticks:
        parts += [polyline([(LEFT, to_y(tick)), (RIGHT, to_y(tick))]),
                  text(LEFT - 6, to_y(tick) + 4, f"{tick:g}", "end")]
    for x, label in plot.x_ticks.items():
        parts += [polyline([(to_x(x), TOP), (to_x(x), BOTTOM)]), text(to_x(x), BOTTOM + 16, label)]
    for place, (stack, points) in enumerate(plot.series.items()):
        key = LEFT + place * 95
        parts += [polyline([(to_x(x), to_y(y)) for x, y in points], STYLES[stack]),
                  polyline([(key, 40), (key + 22, 40)], STYLES[stack]),
                  text(key + 27, 44, stack, "start")]
    return "\n".join([*parts, "</svg>\n"])
