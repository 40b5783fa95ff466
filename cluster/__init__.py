"""Where it runs: the command line, Ray, placement and memory."""
