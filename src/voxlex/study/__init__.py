"""From an input to its samples, their objects and the plan."""
