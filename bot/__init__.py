import logging

# Outside a run there is no debug log, and its lines are not for the terminal.
logging.getLogger(__name__).addHandler(logging.NullHandler())
