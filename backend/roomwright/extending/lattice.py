"""The grid on which a plan is drawn."""

CELL = 0.4
STYLES = ("home", "office")
