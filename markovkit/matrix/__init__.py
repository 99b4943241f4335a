"""The exact sparse matrix of a chain, and its classes."""
