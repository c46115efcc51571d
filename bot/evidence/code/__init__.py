"""Reads test code just well enough to tell an addition from an alteration, in any language of `conventions.toml`."""
