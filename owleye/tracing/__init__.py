"""Looking up a log's events, and putting them into words, for groups and for reasons."""
