"""Every proof about a linear system. Nothing here imports a guesser."""
