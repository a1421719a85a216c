"""source → parse → chunk → classify-room → classify-hall → store: a module a stage, and `run`."""
