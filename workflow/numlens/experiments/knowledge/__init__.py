"""What a model knows: its answer to each entity's question, asked once and without examples."""
