"""Compiled templates are kept, but never outlive their source or the code that they were compiled with."""

import os
import sys

from jinja2 import DictLoader, Environment

from ccx_loop.report.template_cache import TemplateCache


def test_a_kept_template_is_used_only_while_nothing_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    code = tmp_path / "filters.py"
    code.touch()

    def render(source, dress, folder=tmp_path):
        engine = Environment(loader=DictLoader({"page": source}), bytecode_cache=TemplateCache(folder, [code]))
        engine.filters["dress"] = dress  # applied to a constant, it runs while compiling
        return engine.get_template("page").render()

    assert render("{{ 'a' | dress }}", str.upper) == "A"
    assert render("{{ 'a' | dress }}", str.lower) == "A", "it was kept"
    os.utime(code, (0, 0))
    assert render("{{ 'a' | dress }}", str.lower) == "a"
    assert render("{{ 'b' | dress }}", str.lower) == "b"
    assert render("{{ 'c' | dress }}", str.lower, tmp_path / "cannot-be-written") == "c"
