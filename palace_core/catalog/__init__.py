"""The SQLite catalog: the one source of truth, from which everything else can be made again."""
