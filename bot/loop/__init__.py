"""The loop. It knows neither GitHub nor any CLI's flags.

baseline -> implement -> [ verify -> review -> reproduce -> adjudicate ] x MAX_ROUNDS -> evidence -> summarise
"""

from collections.abc import Callable

from ..record import Record, Step
from .steps import Steps


def run_loop(record: Record, steps: Steps, checkpoint: Callable[[], None]) -> None:
    """Takes the record from its saved step to the end, or to a question. `Fault` and `Stopped` leave it resumable."""
    while record.step != "done" and not record.question:
        checkpoint()
        steps.take(record)
        record.step = next_step(record)


def first_step(record: Record, wanted: Step) -> Step:
    """Where a run begins or goes on: at the step that it wants, unless head has come to need another."""
    if wanted == "implement" or (wanted == "adjudicate" and (record.needs_work or record.run.guidance)):
        return wanted
    if wanted == "verify" or record.unbuilt:
        return "verify"
    if wanted == "adjudicate":
        return "evidence" if record.reviewed else "review"
    return wanted


def next_step(record: Record) -> Step:
    run = record.run
    match record.step:
        case "baseline":
            return record.after_baseline
        case "implement" | "adjudicate" if record.question:
            return record.step
        case "implement" | "adjudicate" if not record.files:
            return "done"
        case "implement":
            return "done" if record.head == run.start else "verify"
        case "verify":
            due = not record.reviewed or (run.kind == "review" and record.rounds_used == 0)
            return "review" if due and record.rounds_used < run.max_rounds else "evidence"
        case "review" if record.isolated and any(f.repro and not f.repro_before for f in record.having("open")):
            return "reproduce"
        case "review" | "reproduce":
            hands_off = run.kind == "review" or record.awaiting_approval
            return "adjudicate" if record.needs_work and not hands_off else "evidence"
        case "adjudicate":
            # An unchanged tree ends the loop; if it is red, after one more build in case that was a flake.
            return "verify" if not record.reviewed or record.red or record.unbuilt else "evidence"
        case "evidence":
            return "summarise"
        case "summarise" | "done":
            return "done"
