"""Fill the HTML templates that ship in the package."""

from typing import Any

import jinja2

# Escaping keeps titles and file names from being read as markup.
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("scenecol", "."), autoescape=True)


def render_template(path: str, /, **values: Any) -> str:
    """`path` is relative to the package, such as "train/report.html"."""
    return _TEMPLATES.get_template(path).render(values) + "\n"
