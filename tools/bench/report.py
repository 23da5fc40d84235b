"""Medians and ratios as a table, and a rollout's as a plot."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.bench.rollout import Outcome
from tools.common import run

_COLOURS = ("#0072b2", "#999999", "#d55e00")
_PLOTTED = ("CPU (s)", "Peak memory (MiB)", "Writes a node")


def one_line(name: str, figures: Mapping[str, float]) -> str:
    return f"{name}: " + ", ".join(f"{title} {value:.1f}" for title, value in figures.items())


def medians(runs: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {title: statistics.median(each[title] for each in runs) for title in runs[0]}


def table(runs: Mapping[str, Sequence[Mapping[str, float]]]) -> str:
    """Markdown. The first contender is compared with each of the others."""
    columns = {name: medians(each) for name, each in runs.items()}
    first, *others = columns
    rows = [["Median", *columns, *(f"{first} ÷ {other}" for other in others)]]
    for title, own in columns[first].items():
        theirs = [columns[other][title] for other in others]
        ratios = [f"{own / value:.3f}" if value else "" for value in theirs]
        rows.append([title, *(f"{value:.1f}" for value in (own, *theirs)), *ratios])
    return markdown(rows)


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """A table, of which the first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in ruled)


def plot(outcomes: Mapping[str, Sequence[Outcome]], path: Path) -> None:
    """An SVG: the progress of every run, and beside it the medians."""
    figures = {name: medians([each.figures for each in runs]) for name, runs in outcomes.items()}
    draw(
        path,
        ("Nodes complete", "Seconds"),
        {name: [each.completions for each in runs] for name, runs in outcomes.items()},
        {title: {name: f"{each[title]:.1f}" for name, each in figures.items()} for title in _PLOTTED},
    )


def draw(
    path: Path,
    axes: tuple[str, str],
    finishes: Mapping[str, Sequence[Sequence[float]]],
    bars: Mapping[str, Mapping[str, str]],
) -> None:
    """`finishes` has the times at which nodes were done, in each run of a contender. `bars` are by title."""
    colours = dict(zip(finishes, _COLOURS, strict=False))
    width = 0.2 if len(bars) > 2 else 0.25
    script = [
        "set terminal svg size 960,300 font 'sans-serif,13' background 'white' noenhanced",
        "set border 3; set tics nomirror out scale 0.5; set yrange [0:*]; set style fill solid",
    ]
    curves: list[str] = []
    for name, runs in finishes.items():
        block = f"$progress{len(curves)}"
        points = "\n\n".join(map(_progress_points, runs))
        script.append(f"{block} << END\n{points}\nEND")
        curves.append(f"{block} with lines linewidth 2 linecolor '{colours[name]}' title {_quoted(name)}")
    script += [
        f"set multiplot; set size {1 - width * len(bars)},1; set origin 0,0; set key bottom right",
        f"set title {_quoted(axes[0])}; set xlabel {_quoted(axes[1])}",
        f"plot {', '.join(curves)}",
        f"unset key; unset ytics; set border 1; set xlabel ' '; set boxwidth 0.7; set size {width},1",
        f"set xrange [-0.6:{len(finishes) - 0.4}]; set xtics font ',11'; set offsets 0,0,graph 0.1,0",
    ]
    for index, (title, values) in enumerate(bars.items()):
        script.append("$bars << END")
        script += [f'{value} {int(colours[name][1:], 16)} "{name}"' for name, value in values.items()]
        script += [
            f"END\nset origin {1 - width * (len(bars) - index)},0; set title {_quoted(title)}",
            "plot $bars using 0:1:2:xtic(3) with boxes linecolor rgb variable,"
            " '' using 0:1:(strcol(1)) with labels offset 0,0.7",
        ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(run("gnuplot", stdin="\n".join([*script, "unset multiplot\n"])))


def _progress_points(completions: Sequence[float]) -> str:
    step = max(1, len(completions) // 50)
    counts = range(len(completions), 0, -step)
    return "\n".join([*(f"{completions[count - 1]:.2f} {count}" for count in counts), "0 0"])


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
