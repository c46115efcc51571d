"""The Jinja environment of the recipes and the templates."""

from jinja2 import Environment, PackageLoader, StrictUndefined

# Braces are left to GitHub's own expressions.
TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    variable_start_string="[[",
    variable_end_string="]]",
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
