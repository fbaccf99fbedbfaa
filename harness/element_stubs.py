"""Stubs for Streamlit's two heaviest browser modules, for pages on which a test reads no plot and measures no layout.

Plotly and the syntax highlighter are 6 MB of JavaScript, which each page that shows them evaluates again. The
server still builds and sends every figure.
"""

import json
from pathlib import Path
from urllib.parse import quote

import streamlit

_MODULE_DIRECTORY = Path(streamlit.__file__).parent / "static/static/js"
# The React component that replaces each module's default export.
_COMPONENTS = {"PlotlyChart": "() => null", "StreamlitSyntaxHighlighter": "({ children }) => children"}
_INSTALL_IMPORT_MAP = """(imports) => document.addEventListener("readystatechange", () => {
  const append = (tag, properties) => document.head?.append(Object.assign(document.createElement(tag), properties));
  append("script", { type: "importmap", text: JSON.stringify({ imports }) });
  // Streamlit preloads a module, regardless of the import map, unless the page already links to it.
  for (const href of Object.keys(imports)) append("link", { href });
}, { once: true })"""


def install_element_stubs(page):
    """Make `page` omit plots and show `st.code` as plain text, from its next navigation on."""
    imports = {}
    for name, component in _COMPONENTS.items():
        [path] = _MODULE_DIRECTORY.glob(f"{name}.*.js")
        source = f"window.hasStubbedElement = true; export default {component};"
        imports[f"/static/js/{path.name}"] = f"data:text/javascript,{quote(source)}"
    # An import map leaves the HTTP cache on, which `page.route` turns off.
    page.add_init_script(f"({_INSTALL_IMPORT_MAP})({json.dumps(imports)})")


def has_stubbed_element(page):
    return page.evaluate("window.hasStubbedElement === true")
