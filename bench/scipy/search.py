"""The exact similarity search of Credence's first tier, in SciPy.

Takes a folder that holds reads.bin (patient, indicator, doctor), candidates.bin
and queries.bin, all as int32. Builds the matrix, and then for each line on
standard input runs all the queries and prints a line of JSON: the CPU seconds
that they took, and for the first fifty the similar patients with their cosines.
"""
import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse

folder = Path(sys.argv[1])
reads = np.fromfile(folder / "reads.bin", np.int32).reshape(-1, 3).astype(np.int64)
candidates = np.fromfile(folder / "candidates.bin", np.int32)
queries = np.fromfile(folder / "queries.bin", np.int32)

# B counts distinct doctors; the weights are one over the patients with each indicator.
patients, indicators, doctors = reads.max(axis=0) + 1
cells = np.unique((reads[:, 0] * indicators + reads[:, 1]) * doctors + reads[:, 2]) // doctors
del reads
b = sparse.csr_array((np.ones(len(cells)), np.divmod(cells, indicators)), shape=(patients, indicators))
m = b @ sparse.diags_array(1 / np.maximum(np.bincount(b.indices, minlength=indicators), 1))
m = sparse.diags_array(1 / np.maximum(np.sqrt(m.multiply(m).sum(axis=1)), 1e-300)) @ m
by_indicator = m[candidates].T.tocsr()  # so that a query reads only the postings of its own indicators
rows = [m[[q]] for q in queries]


def similar(row):
    cosines = row @ by_indicator
    above = cosines.data > 0.8 + 5e-10
    return candidates[cosines.indices[above]], cosines.data[above]


for _ in sys.stdin:
    start = time.process_time()
    found = [similar(row) for row in rows]
    seconds = time.process_time() - start
    shown = [{"patients": who.tolist(), "cosines": cosines.tolist()} for who, cosines in found[:50]]
    print(json.dumps({"seconds": seconds, "found": shown}), flush=True)
