"""The user's own tree, user and logins. The bot reverts, overwrites and deletes nothing there."""

from .repository import Head, find_repository
from .workspace import InPlace

__all__ = ["Head", "InPlace", "find_repository"]
