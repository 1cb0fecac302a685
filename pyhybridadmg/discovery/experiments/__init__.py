"""Learning from the conditions of an experiment, by adding nodes that stand for them."""
