"""An evaluation as a table for the terminal, and as one HTML file with its pictures."""

import base64
import html
from typing import Any

from PIL import Image

from tf_stamps import photos
from tf_stamps.evaluation.scoring import Evaluation
from tf_stamps.sheets import contact_sheet

_SHOWN, _COLUMNS = 30, 10
_STYLE = (
    "body{font:15px system-ui;margin:2em auto;max-width:1300px;padding:0 1em}img{max-width:100%}"
    "td,th{padding:.3em .8em;text-align:left;border-bottom:1px solid #ddd}"
)


def table(figures: dict[str, Any]) -> list[list[str]]:
    """A header, then a line for each measure, with a column for each model or reference."""
    rows = figures["rows"]
    measures = {
        f"KID, {view}": lambda row, view=view: _kid(row["kid"][view])
        for view in next(iter(rows.values()))["kid"]
    } | {
        "nearest training object, over validation's": lambda row: (
            f"{row['nearest_distance'] / (figures['validation_nearest_distance'] or 1):.2f}"
        ),
        "in one piece": lambda row: f"{row['one_piece']:.1%}",
        "shape diversity (1 - IoU)": lambda row: f"{row['shape_diversity']:.2f}",
        "texture diversity (of 255)": lambda row: f"{row['texture_diversity']:.0f}",
        "brightness, photo at 1/4 to 4/4": lambda row: " ".join(
            f"{level:.0f}" for level in row["brightness"].values()
        ),
    }

    def cell(measure: Any, row: dict[str, Any]) -> str:
        try:
            return str(measure(row))
        except KeyError:  # references have only some of the measures
            return ""

    lines = [
        [name, *(cell(measure, row) for row in rows.values())] for name, measure in measures.items()
    ]
    return [["", *rows], *(line for line in lines if any(line[1:]))]


def as_text(figures: dict[str, Any]) -> str:
    lines = table(figures)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join([*padded, "", *figures["notes"]])


def as_html(title: str, evaluation: Evaluation) -> str:
    def tagged(tag: str, text: str) -> str:
        return f"<{tag}>{html.escape(text)}</{tag}>"

    header, *lines = table(evaluation.figures)
    parts = ['<!doctype html><meta charset="utf-8">', tagged("title", title)]
    parts += [f"<style>{_STYLE}</style>", tagged("h1", title), "<table>"]
    for tag, cells in [("th", header), *(("td", line) for line in lines)]:
        parts.append(f"<tr>{''.join(tagged(tag, cell) for cell in cells)}</tr>")
    parts += ["</table>", *(tagged("p", note) for note in evaluation.figures["notes"])]
    for name, specimens in evaluation.specimens.items():
        parts.append(tagged("h2", name))
        for view in ("composites", "objects"):
            pictures = [Image.fromarray(specimen.views[view]) for specimen in specimens[:_SHOWN]]
            encoded = base64.b64encode(
                photos.encoded(contact_sheet(pictures, _COLUMNS), ".jpg")
            ).decode()
            parts.append(f'<p><img alt="{view}" src="data:image/jpeg;base64,{encoded}"></p>')
    return "\n".join(parts)


def _kid(score: dict[str, float]) -> str:
    count = f" (best in {score['count']:.0%})" if "count" in score else ""
    return f"{score['mean']:.2f} +- {score['spread']:.2f}{count}"
