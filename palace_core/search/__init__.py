"""Search: candidates by words and by vectors, ranked together in their context."""
