"""The searches that test conditional independences: pcalg's skeleton, PC, FCI and RFCI."""
