"""The runner's side of the Action: answers the event, starts the container, and clears up after it.

The runner's own Python runs this package, so it uses only the standard library, as of Python 3.9.
"""
