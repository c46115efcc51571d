"""The image that every hosted job builds."""

from container import engine


def measure():
    if obstacle := engine.obstacle():
        yield "cold image build", "at most 60 s", f"not run: {obstacle}"
        return
    cold, edit = engine.measure()
    yield "cold image build", "at most 60 s", f"{cold:.0f} s"
    layers = f"{len(edit.layer_bytes)} layer of {sum(edit.layer_bytes) / 1e6:.1f} MB"
    yield "rebuild after a source edit", "one small layer", f"{layers}, in {edit.seconds:.0f} s"
