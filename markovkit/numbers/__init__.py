"""Exact numbers, proven bounds, and the rounding allowances that every proof shares."""
