"""Graphs: their families and their symmetries."""
