"""What a run of the wordless loop means."""
