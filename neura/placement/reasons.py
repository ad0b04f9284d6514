"""The reasons for placement's choices, in the user's words."""

from collections.abc import Mapping, Sequence

from neura.errors import HostRemark
from neura.schedule.stage import Stage

Ends = Mapping[tuple[int, ...], float]
"""The cycle at which a stage is forecast to end on each group of arrays. The host's is empty."""


def quicker_on_host(stage: Stage, host: float, array: float) -> HostRemark:
    """The figures are forecasts of the stage's cycles."""
    cause = (
        f"it is forecast to take {host:,.0f} cycles on the host, and {array:,.0f} on an array "
        "with its configuration, launches and any transfers"
    )
    return _about(stage, cause, "give it 'on_array' in a schedule to run it on an array anyway")


def array_is_busy(stage: Stage, host: float, array: float) -> HostRemark:
    """The figures are forecasts of when the stage ends."""
    cause = (
        f"it is forecast to end at cycle {host:,.0f} on the host, and at {array:,.0f} if it waits "
        "for an array"
    )
    return _about(stage, cause)


def directed_to_host(stage: Stage) -> HostRemark:
    return _about(stage, "the schedule gives it 'on_host'")


def _about(stage: Stage, cause: str, fix: str | None = None) -> HostRemark:
    return HostRemark("remark", cause, fix=fix, task=stage.task.task_name.data)


def ends_no_sooner(array: int, ends: Ends, chosen: tuple[int, ...], margin: float) -> str | None:
    """Why a stage went to the `chosen` arrays, if a place with `array` was weighed."""
    tried = min((arrays for arrays in ends if array in arrays), key=ends.__getitem__, default=None)
    if tried is None:
        return None
    cause = (
        f"is forecast to end at cycle {ends[chosen]:,.0f} on {_place(chosen)}, "
        f"and at {ends[tried]:,.0f} on {_place(tried)}"
    )
    if ends[tried] < ends[chosen]:
        cause += f"; a gain of about {margin - 1:.0%} or less is within the forecast's error"
    return cause


def _place(arrays: Sequence[int]) -> str:
    if not arrays:
        return "the host"
    *others, last = arrays
    return f"arrays {', '.join(map(str, others))} and {last}" if others else f"array {last}"
