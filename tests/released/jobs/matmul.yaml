# A million products of 5x5 matrices in double precision, as in lattice codes.
# Other sizes:   clusterrun jobs/matmul.yaml size=3,8,32 precision=single
# Past memory:   clusterrun jobs/matmul.yaml batch=1e9 data=streamed repeat=1   # minutes on a CPU
# Your own:      clusterrun jobs/matmul.yaml a=a.npy b=b.npy output=c.npy
workload: matmul
repeat: 5
