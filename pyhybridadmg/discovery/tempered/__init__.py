"""The default search: edges are chosen inside RICF's node update, as the sample size rises."""
