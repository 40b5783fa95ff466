"""Pages that work from disk: the shell, the charts, and a run's report."""
