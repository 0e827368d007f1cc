"""The paper's method: coders, which express each row on a dictionary of atoms, and the walk.

Everything here takes and returns arrays. The paper writes samples and atoms as columns, and calls
the atoms bases. Here both are rows: B holds an atom in each row, and a code c rebuilds x as cB.

The coders, with the paper's equations:

- `base`: `Coder`, the base class, which learns the dictionary by k-means.
- `vq`: vector quantisation.
- `sac`: soft assignment (equations 1 and 12).
- `llc`: locality-constrained linear coding (equations 3 and 15).
- `sc`: sparse coding (equations 2 and 13).
- `lcc`: local coordinate coding.
- `rsc`: sparse coding that is regularised by a graph.

The walk:

- `walk`: the random walk over the atoms (equations 5 to 10, and 14), and the estimator `LSGC`.
- `diffusion`: the exact diffusion kernel, for checking equation 11.

The solvers behind `sc`, `lcc` and `rsc`:

- `lasso`: an active-set solver of the weighted lasso.
- `graph_lasso`: coordinate descent for the lasso with a graph term.
- `refine`: the update of the atoms for fixed codes.
"""
