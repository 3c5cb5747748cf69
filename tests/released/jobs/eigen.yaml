# All eigenvalues and eigenvectors of one symmetric 2000x2000 matrix, the default size.
# Many small ones:   clusterrun jobs/eigen.yaml size=16 batch=1e5
# Your own:          clusterrun jobs/eigen.yaml input=a.npy output=values.npy vectors=vectors.npy
workload: eigen
