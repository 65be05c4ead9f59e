"""How the numbers in few-shot examples shift answers and hidden states. Takagi et al., §4."""
