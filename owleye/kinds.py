"""The kinds of anomaly that are planted in training and named in explanations."""

UNUSUAL_VALUES = "unusual values"
UNLIKE_NEIGHBOURS = "unlike its neighbours"
DENSE_GROUP = "dense group"
CUT_OFF_RING = "cut-off ring"
STRAY_EDGES = "stray edges"

RING = "ring"
CYCLE = "cycle"
PASS_THROUGH = "pass-through"
STRUCTURING = "structuring"
FAN = "fan-in or fan-out"
TAKEOVER = "out of character"
LOCKSTEP = "lockstep"
SHARED_DEVICE = "shared device"
LIKE_KNOWN_CASES = "like known cases"  # of a real set
UNUSUAL_ACTIVITY = "unusual activity"  # of a node whose events bear out none of these
UNLIKE_HISTORY = "unlike its history"  # of a node in a window

FAN_IN, FAN_OUT = "fan-in", "fan-out"  # of groups, which may also be rings, cycles and so on

LIKE_CONFIRMED = "like confirmed nodes"
LINKED_TO_CONFIRMED = "linked to confirmed nodes"

# Model files and `Reason.kind` keep the name on the left; people read the one on the right.
TITLES = {STRAY_EDGES: "links to strangers"}

CHANNEL_OF = {
    **dict.fromkeys((UNUSUAL_VALUES, UNLIKE_NEIGHBOURS), "attributes"),
    **dict.fromkeys((DENSE_GROUP, CUT_OFF_RING, STRAY_EDGES), "structure"),
    **dict.fromkeys(
        (RING, CYCLE, PASS_THROUGH, STRUCTURING, FAN, TAKEOVER, LOCKSTEP, SHARED_DEVICE), "events"
    ),
}
