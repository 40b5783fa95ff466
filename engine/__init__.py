"""What is computed: model, lens, J-space, thought, reflection, conditions, study and store."""
