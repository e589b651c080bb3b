"""The display of results in a notebook, and their tables as data frames."""

import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def create_html_repr(builder_name: str) -> Callable[[object], str]:
    """Returns a `_repr_html_` method that renders the document of `"module:function"`.

    The name is resolved on display, so a result's module imports no report, Jinja or Matplotlib.
    """

    def render_html(result: object) -> str:
        from resource_estimator.reporting.renderers import render_html_fragment

        return render_html_fragment(pkgutil.resolve_name(builder_name)(result))

    return render_html


def build_frame(builder_name: str, result: object) -> pd.DataFrame:
    """Converts the `Table` that `"module:function"` builds from `result`."""
    import pandas as pd

    table = pkgutil.resolve_name(builder_name)(result)
    # An enum member becomes its plain text.
    rows = [[str(cell) if isinstance(cell, str) else cell for cell in row] for row in table.rows]
    return pd.DataFrame(rows, columns=table.columns)
