"""The check, after a search, for a nearby graph with one bow that scores better."""
