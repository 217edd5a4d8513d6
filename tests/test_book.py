"""What the book adds to the notebooks, and its reference. `make book` checks the links."""

import ast
import re

from nbformat import v4

from replicalab.bicoloring import belief_propagation
from replicalab.cli.catalogue import FOLDER
from tools.book import as_page
from tools.reference import entry, public_names, reference


def figure(name: str) -> list:
    return [
        v4.new_output("display_data", {"image/png": "AAAA\n"}, metadata={"alt": f"About {name}."}),
        v4.new_output("display_data", {"text/markdown": f"About {name}."}, metadata={"figure": name}),
    ]


def test_plotting_is_folded_and_each_figure_has_its_own_alt_text_and_links():
    schematic, plot = "copies-fig1-model", "copies-fig2-phase-diagram"
    cells = [v4.new_markdown_cell("# Title"), v4.new_code_cell("import x"), v4.new_code_cell("derive()")]
    cells.append(v4.new_code_cell("def draw(axes):\n    axes.plot(x)"))
    cells.append(v4.new_code_cell("draw_both()", outputs=figure(schematic) + figure(plot)))
    title, *code = as_page(v4.new_notebook(cells=cells), "04").cells
    assert title.source == "# 04. Title"
    assert [cell.metadata.get("tags") == ["hide-input"] for cell in code] == [True, False, True, True]

    shown = [output.data["text/markdown"] for output in code[-1].outputs]
    assert shown[::2] == [f"![About {name}.](data:image/png;base64,AAAA)" for name in (schematic, plot)]
    links = [re.findall(r"\(\.\./figures/(.*?)\)", caption) for caption in shown[1::2]]
    assert links == [[f"README.md#{schematic}"], [f"README.md#{plot}", f"{plot}.csv"]]


def test_the_reference_shows_signatures_as_they_are_called():
    text = entry("belief_propagation", belief_propagation)
    assert "belief_propagation(model, graph, max_sweeps=1000, seed=0, *, " in text
    assert "\n- **damping**: " in text and "{py:class}`.Beliefs`" in text

    signatures = re.findall(r"\{py:\w+\} (.*)", reference())
    assert any(signature.startswith("Beliefs(") for signature in signatures)
    assert [each for each in signatures if re.search(r"Annotated|numpy\.|pydantic| at 0x", each)] == []


def test_the_notebooks_import_only_names_that_the_reference_has():
    documented = {(module, name) for module, names in public_names().items() for name in names}
    imported = {
        (node.module, alias.name)
        for file in FOLDER.glob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("replicalab")
        for alias in node.names
    }
    assert imported - documented == set(), "export them from a package, or list them in tools/reference.py"
