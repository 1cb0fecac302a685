"""Finding hidden factors: nodes with no parents and several observed children."""
