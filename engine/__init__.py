"""What is computed: model, lens, J-space, thought, reflection, conditions, study and store."""

__version__ = "0.2.0"
