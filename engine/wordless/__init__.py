"""The wordless loop: no token is sampled, and the error of a learning model of each step is fed back."""
