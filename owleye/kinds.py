"""The kinds of anomaly that are planted in training and named in explanations."""

UNUSUAL_VALUES = "unusual values"
UNLIKE_NEIGHBOURS = "unlike its neighbours"
DENSE_GROUP = "dense group"
RING = "cut-off ring"
STRAY_EDGES = "stray edges"

# 0 is the attribute channel, 1 the structure channel.
CHANNEL_OF = {UNUSUAL_VALUES: 0, UNLIKE_NEIGHBOURS: 0, DENSE_GROUP: 1, RING: 1, STRAY_EDGES: 1}
