"""Questions about Pᵗ: the law after t steps, hitting-time laws, mixing and decay.

`evolution`, `hitting_law`, `mixing` and `quasi_stationary` answer them. The first three rest on
`powers`, which chooses between `stepping`, squaring and leaping. `settling` leaps to the law of the
state and `hazards` to that of a hitting time, both by the argument in `geometric`.
"""
