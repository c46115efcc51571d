"""The user's own tree, user and logins. The bot reverts, overwrites and deletes nothing there."""

from .repository import find_repository
from .workspace import InPlace

__all__ = ["InPlace", "find_repository"]
