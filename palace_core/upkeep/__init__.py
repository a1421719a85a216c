"""Looking after a palace: corrections, forgetting, reindexing, checks and backups."""
