# SPDX-License-Identifier: GPL-2.0-only
"""The README's chart: each service's cost as a multiple of FlashNet's, job by job."""
from html import escape

from .report import Report, show

COLOURS = {"flashnet": "#1a7f37", "nvmet-tcp": "#57606a", "nvmet-siw": "#8c959f",
           "nfs": "#afb8c1", "sendfile": "#c9d1d9"}
WIDTH, LEFT, BAR, LINE = 720, 90, 480, 16


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def draw(report: Report) -> str:
    bold = 'font-weight="bold"'
    parts = [text(10, 22, "Storage node's instructions per request (shorter is better)",
                  f'{bold} font-size="15"'),
             text(10, 40, "Counted under emulation, on Linux 6.12, with cold data")]
    y = 50
    for row, cells in report.rows.items():
        costs = {peer: cells[peer] for peer in COLOURS if peer in cells}
        y += 24
        parts.append(text(10, y, row, bold))
        for peer, cost in costs.items():
            y += LINE
            length = BAR * cost / max(costs.values())
            times = f" ({cost / costs['flashnet']:.1f}×)" if "flashnet" in costs else ""
            parts += [text(LEFT - 6, y, peer, 'text-anchor="end"'),
                      f'<rect x="{LEFT}" y="{y - 11}" width="{length:.0f}" height="13" '
                      f'fill="{COLOURS[peer]}"/>',
                      text(LEFT + length + 6, y, show(cost) + ("" if peer == "flashnet" else times))]
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 14}" '
                      'font-family="sans-serif" font-size="12" fill="#1f2328">',
                      '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
