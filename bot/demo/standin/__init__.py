"""A stateful stand-in for GitHub, with what the demo needs. It refuses what the real one refuses."""
