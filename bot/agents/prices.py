"""Turns token counts into dollars."""

from ..core.calls import Usage

# Dollars per million tokens for a model that the price list lacks: high, so that the cap errs on the safe side.
FALLBACK_INPUT, FALLBACK_OUTPUT = 15, 75


def priced(model: str, *, input_tokens: int, cache_read: int, cache_write: int, output_tokens: int) -> Usage:
    """`input_tokens` includes the tokens read from and written to the cache."""
    import genai_prices  # slow to load, and many runs never need it

    usage = Usage(input_tokens=input_tokens, cached_tokens=cache_read, output_tokens=output_tokens, models=[model])
    tokens = genai_prices.Usage(
        input_tokens=input_tokens,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
        output_tokens=output_tokens,
    )
    try:
        usage.cost_usd = float(genai_prices.calc_price(tokens, model).total_price)
    except (LookupError, ValueError):
        usage.cost_usd = (input_tokens * FALLBACK_INPUT + output_tokens * FALLBACK_OUTPUT) / 1e6
        usage.unpriced = [model]
    return usage
