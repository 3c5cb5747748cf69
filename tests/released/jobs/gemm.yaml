# One product of 1000x1000 matrices, by cuBLAS or OpenBLAS. Ranks share its rows.
workload: matmul
size: 1000
batch: 1
repeat: 5
