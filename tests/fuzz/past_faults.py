"""For each fuzz target, a small input for each kind of fault that it has found."""

PAST_FAULTS = {}
