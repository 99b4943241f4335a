"""Questions about Pᵗ: the law after t steps, hitting-time laws, mixing and decay.

`evolution`, `hitting_law`, `mixing` and `quasi_stationary` answer them. The first three rest on
`powers`, which chooses between `stepping`, squaring and leaping.
"""
