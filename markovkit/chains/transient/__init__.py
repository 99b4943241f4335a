"""Questions about Pᵗ: laws and rewards at a time, hitting-time laws, mixing, decay and the gap.

`evolution`, `hitting_law`, `mixing`, `quasi_stationary` and `spectrum` answer them. The first three
rest on `powers`, which gets Pᵗv by `stepping`, by `squaring`, or from one of the `trends` into
which the steps settle. Continuous time differs only in its `clock`.
"""
