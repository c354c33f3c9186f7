"""Reads an archive with OTF2's own library, checks what that leaves unchecked, and prints it as JSON."""

import json
import sys
from typing import Any

import _otf2  # type: ignore[import-untyped]
import otf2  # type: ignore[import-untyped]

kinds = otf2.definitions


def text(value: Any) -> str:
    """A field of an event. A communicator is its name, or else the locations of its members."""
    if isinstance(value, kinds.Comm):
        is_named = value.name not in ("", "Thread team")
        return str(value.name) if is_named else text(value.group)
    if isinstance(value, kinds.Group):
        ids = [member._ref for member in value.members]
        return "+".join(f"{id % 2**32}.{id >> 32}" for id in ids)
    if isinstance(value, kinds.RmaWin):
        return text(value.comm)
    if isinstance(value, kinds.MetricInstance):
        return f"{text(value.metric_class)} of {value.scope.name}"
    if isinstance(value, kinds.MetricClass):
        return ", ".join(member.name for member in value.members)
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(text(item) for item in value) + "]"
    if hasattr(value, "_ref"):
        return str(getattr(value, "name", value))
    if type(value).__module__.startswith(("_otf2", "otf2.enums")):
        return str(value).rpartition(".")[2]
    return "none" if value == 2**32 - 1 else str(value)


def describe(event: Any) -> dict[str, Any]:
    others = ("time", "attributes")
    fields = [text(value) for name, value in vars(event).items() if name not in others]
    attributes = {
        key.name: text(value) for key, value in (event.attributes or {}).items()
    }
    described = {"time": event.time, "kind": type(event).__name__, "fields": fields}
    rank = getattr(event, "receiver", getattr(event, "sender", None))
    members = () if rank is None else event.communicator.group.members
    peer = members[rank]._ref if members else None
    return {**described, "attributes": attributes, "peer": peer}


def check(events: list[dict[str, Any]], clock: Any) -> None:
    times = [event["time"] for event in events]
    bounds = [clock.global_offset, *times, clock.global_offset + clock.trace_length]
    assert bounds == sorted(bounds), "the times are out of order, or outside the trace"
    stack = []
    for event in events:
        if event["kind"] == "Enter":
            stack.append(event["fields"])
        elif event["kind"] == "Leave":
            assert stack.pop() == event["fields"], f"{event} is not the innermost call"
    assert not stack, f"{stack} never end"


def main() -> None:
    with otf2.reader.open(sys.argv[1]) as trace:
        defined = trace.definitions
        events: dict[Any, list[dict[str, Any]]] = {
            place: [] for place in defined.locations
        }
        for location, event in trace.events:
            events[location].append(describe(event))
        locations = []
        for location, own in events.items():
            assert len(own) == location.number_of_events
            check(own, defined.clock_properties)
            group = location.group
            creator = group.creating_location_group
            path = [group.system_tree_parent.name, group.name, location.name]
            locations.append(
                {
                    "path": path,
                    "kind": f"{text(group.location_group_type)} {text(location.type)}",
                    "creator": creator and creator.name,
                    "events": own,
                }
            )
        regions = {
            region.name: f"{text(region.paradigm)} {text(region.region_role)} "
            f"{region.canonical_name} {region.source_file}:{region.begin_line_number}"
            for region in defined.regions
        }
        description = _otf2.Reader_GetDescription(trace.handle)
        json.dump(
            {"locations": locations, "regions": regions, "notes": description},
            sys.stdout,
        )


if __name__ == "__main__":
    main()
