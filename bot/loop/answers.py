"""What the models must answer, and how an answer is read."""

import re
from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator
from pydantic.json_schema import GenerateJsonSchema

from ..core.model import Model, Runtime
from ..record import Severity


class Unreadable(Exception):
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
                raise Unreadable("it was not one complete JSON object" if text.strip() else "it was empty") from None
            place = ".".join(map(str, error["loc"]))
            raise Unreadable(f"{place} {error['msg'].removeprefix('Value error, ')}".strip()) from None


class Ruling(Model):
    id: str
    decision: Literal["FIXED", "REJECTED"]
    reason: str


class Work(Answer):
    """One shape for every turn of the implementer: the schema is part of the prefix that the provider caches."""

    decisions: list[Ruling] = []
    summary: str
    question: str | None = None


class Defect(Model):
    severity: Severity
    path: str
    line: int | None = None
    title: str
    detail: str
    repro: str | None = None


class Review(Answer):
    verdict: Literal["PASS", "ISSUES"]
    findings: list[Defect] = []
    upheld: list[str] = []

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
