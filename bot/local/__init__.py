"""The bot in a terminal, working in the user's own tree."""
