"""What agents use beside search: notes, diaries, facts, tunnels, and the summaries made of points."""
