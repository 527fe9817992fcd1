"""Which setpoints are wanted when: the schedule's, and outside it the rig's holding day and night."""

from plantrc_protocol.daylight import day_or_night

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.interfaces import Config
    from plantrc_protocol.schedule_table import ScheduleTable

_MAX_RAMP_STEP_MS = 1000


def holding_setpoints(rig: "Config", utc_ms: int) -> tuple[list[int], int]:
    """The codes at `utc_ms`, and for how many ms they hold."""
    holding = rig["holding"]
    is_day, steady_ms = day_or_night(holding["dawn_ms"], holding["dusk_ms"], utc_ms + rig["utc_offset_ms"])
    return holding["day" if is_day else "night"], steady_ms


def scheduled_setpoints(
    rig: "Config", utc_ms: int, table: "ScheduleTable", origin_ms: int
) -> tuple[list[int], int]:
    """The same, for a schedule whose time counts from `origin_ms`."""
    position_ms = utc_ms - origin_ms
    setpoints = table.setpoints_at(position_ms, min(rig["sample_period_ms"], _MAX_RAMP_STEP_MS))
    if setpoints:
        return setpoints
    codes, steady_ms = holding_setpoints(rig, utc_ms)
    if position_ms < table.start_ms:
        steady_ms = min(steady_ms, table.start_ms - position_ms)
    return codes, steady_ms
