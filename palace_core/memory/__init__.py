"""What agents use beside search: notes, diaries, facts, closets, tunnels and the wake-up."""
