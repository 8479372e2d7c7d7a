"""A matplotlib figure that needs no pyplot, and so no screen and no global state."""

import io

from matplotlib import figure


class Figure(figure.Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows matplotlib's own figures only once pyplot has been used."""
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()
