"""What the models must answer, and how an answer is read."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ValidationError, field_validator, model_validator
from pydantic.json_schema import GenerateJsonSchema

from ..core.model import Model, Runtime
from ..core.reviews import Claim, Decision, Defect

NOTHING = ("", "null", "none", "nothing", "n/a")


def _unless_nothing(text: str | None) -> str | None:
    """Models sometimes write the word where they mean the value."""
    return None if (text or "").strip(" .\n\"'").casefold() in NOTHING else (text or "").strip()


OptionalText = Annotated[str | None, AfterValidator(_unless_nothing)]


class UnreadableAnswer(Exception):
    pass


class _WithoutTitles(GenerateJsonSchema):
    """Generated titles and docstrings would only cost tokens."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> dict[str, Any]:
        return {
            key: value for key, value in super().model_schema(schema).items() if key not in ("title", "description")
        }


class Answer(Model):
    @classmethod
    def shape(cls) -> dict[str, Any]:
        return cls.model_json_schema(schema_generator=_WithoutTitles)

    @classmethod
    def read(cls, text: str) -> Self:
        fenced = re.fullmatch(r"\s*```(?:json)?\s*\n(.*)```\s*", text, re.DOTALL | re.IGNORECASE)
        try:
            return cls.model_validate_json(fenced[1] if fenced else text)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            if error["type"] == "json_invalid":
                raise UnreadableAnswer(
                    "it was not one complete JSON object" if text.strip() else "it was empty"
                ) from None
            place = ".".join(map(str, error["loc"]))
            raise UnreadableAnswer(f"{place} {error['msg'].removeprefix('Value error, ')}".strip()) from None


class ThreadAnswer(Model):
    id: str
    decision: Literal["DONE", "DECLINED", "ANSWERED"]
    reason: str


class Work(Answer):
    """One shape for every turn of the implementer: the schema is part of the prefix that the provider caches."""

    decisions: list[Decision] = []
    replies: list[ThreadAnswer] = []
    summary: str
    not_done: list[str] = []
    title: OptionalText = None
    description: OptionalText = None
    question: OptionalText = None

    @field_validator("not_done")
    @classmethod
    def _without_blanks(cls, parts: list[str]) -> list[str]:
        return [part for part in map(_unless_nothing, parts) if part]


class Review(Answer):
    verdict: Literal["PASS", "ISSUES"]
    findings: list[Defect] = []
    upheld: list[str] = []
    proofs: list[Claim] = []

    @field_validator("findings")
    @classmethod
    def _without_blank_reproducers(cls, defects: list[Defect]) -> list[Defect]:
        return [defect.model_copy(update={"repro": _unless_nothing(defect.repro)}) for defect in defects]

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if self.verdict == "PASS" and (self.findings or self.upheld):
            raise ValueError("it said PASS but listed findings")
        if self.verdict == "ISSUES" and not (self.findings or self.upheld):
            raise ValueError("it said ISSUES but listed no finding")
        return self


class Advice(Answer):
    action: Literal["answer", "ask", "delegate"]
    text: str
    runtime: Runtime | None = None
