"""Day and night by the rig's local clock."""

DAY_MS = 86_400_000


def day_or_night(dawn_ms: int, dusk_ms: int, local_ms: int) -> tuple[bool, int]:
    """Whether it is day at `local_ms`, and for how many ms more. The day may run across midnight."""
    day_length_ms = (dusk_ms - dawn_ms) % DAY_MS
    since_dawn_ms = (local_ms - dawn_ms) % DAY_MS
    if since_dawn_ms < day_length_ms:
        return True, day_length_ms - since_dawn_ms
    return False, DAY_MS - since_dawn_ms
