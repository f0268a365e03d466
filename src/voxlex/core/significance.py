"""The level at which a difference is called, and how p-values are written."""

ALPHA = 0.05


def format_p(p_value: float) -> str:
    """Two significant figures, or more where rounding would hide on which side of `ALPHA` it lies."""
    return f"{p_value:.4f}" if ALPHA < p_value < ALPHA + 0.001 else f"{p_value:.2g}"


def p_text(value: float, name: str = "p") -> str:
    """Such as "p = 0.012"."""
    return f"{name} < 0.0001" if value < 1e-4 else f"{name} = {format_p(value)}"
