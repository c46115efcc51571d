"""A stateful stand-in for GitHub, for the demo and the tests. It refuses what the real one refuses."""

from .hub import StandIn
from .state import Call, Comment, Event, Failure, Review, ReviewComment, Status, Thread

__all__ = ["Call", "Comment", "Event", "Failure", "Review", "ReviewComment", "StandIn", "Status", "Thread"]
