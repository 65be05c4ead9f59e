"""What the Snakefile imports. It loads nothing heavy, so that dry runs stay quick."""
