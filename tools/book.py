"""The Sphinx extension that turns the stored notebooks into the book's pages, and fills in the reference."""

import json
import re
from pathlib import Path

import nbformat

from replicalab.notebook.text import escaped
from tools.reference import reference

FIGURES = Path(__file__).parents[1] / "figures"
# Code that draws or records a claim, also through the helpers that some notebooks have for that.
FOLDED = re.compile(r"\b(plt|fig|ax|axes)\.\w|\b(figure|claim|statement)\(")


def prepare(app, name: str, source: list[str]) -> None:
    if name == "docs/reference":
        source[0] += "\n" + reference()
    elif name.startswith("notebooks/"):
        source[0] = json.dumps(as_page(nbformat.reads(source[0], 4), Path(name).name[:2]))


def as_page(notebook, number: str):
    """`notebook` with a numbered title, labelled figures, and its plotting and bookkeeping folded."""
    notebook.cells[0].source = notebook.cells[0].source.replace("# ", f"# {number}. ", 1)
    for position, cell in enumerate(cell for cell in notebook.cells if cell.cell_type == "code"):
        imports = position == 0
        plots = any("image/png" in output.get("data", {}) for output in cell.outputs)
        if imports or plots or FOLDED.search(cell.source):
            cell.metadata.setdefault("tags", []).append("hide-input")
        for output in cell.outputs:
            if "data" in output:
                _label(output)
    return notebook


def _label(output) -> None:
    """Give a picture its alt text, and a caption its links. `report.figure` wrote the metadata."""
    if picture := output.data.get("image/png"):
        # As Markdown, since myst-nb has only one alt text for all the pictures of a cell.
        alt = escaped(output.metadata.get("alt") or "A plot, which the text around it describes")
        output.data = {"text/markdown": f"![{alt}](data:image/png;base64,{''.join(picture.split())})"}
    elif name := output.metadata.get("figure"):
        links = f"[the paper-scale version](../figures/README.md#{name})"
        if (FIGURES / f"{name}.csv").exists():
            links += f" and [its data (CSV)](../figures/{name}.csv)"
        caption = f"{output.data['text/markdown']} *This is the quick version: see {links}.*"
        output.data = {"text/markdown": f"```{{container}} figure-caption\n{caption}\n```"}


def write_front_page(app, failure) -> None:
    redirect = '<!doctype html><meta http-equiv="refresh" content="0; url=docs/index.html">'
    Path(app.outdir, "index.html").write_text(redirect)


def setup(app) -> None:
    app.connect("source-read", prepare)
    app.connect("build-finished", write_front_page)
