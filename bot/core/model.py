"""What every stored fact is built from."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict

Runtime = Literal["claude", "codex"]
Role = Literal["implementer", "reviewer", "summariser", "assistant"]


class Model(BaseModel):
    # Building validators on first use keeps start-up quick.
    model_config = ConfigDict(defer_build=True)


def other(runtime: Runtime) -> Runtime:
    runtimes: tuple[Runtime, ...] = get_args(Runtime)
    return next(each for each in runtimes if each != runtime)
