"""Settings for `make book`. Its source folder is the checkout, so that links work here as on GitHub."""

from pathlib import Path

project = html_title = "replicalab"
copyright = "the replicalab authors"
extensions = ["myst_nb", "sphinxcontrib.katex"]
root_doc = "docs/index"
include_patterns = ["README.md", "docs/*.md", "notebooks/*.ipynb"]

myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 3
nb_execution_mode = "off"
nb_render_markdown_format = "myst"  # computed sentences hold maths and tables

html_theme = "furo"
html_copy_source = False
html_static_path = ["book.css"]
# The browser sets the maths itself, so the site needs no fonts or styles from the network.
katex_options = 'output: "mathml", throwOnError: false'
katex_css_path = "book.css"


def setup(app):
    def write_front_page(app, failure):
        redirect = '<!doctype html><meta http-equiv="refresh" content="0; url=docs/index.html">'
        Path(app.outdir, "index.html").write_text(redirect)

    app.connect("build-finished", write_front_page)
