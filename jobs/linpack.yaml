# A dense system of equations, as in the HPL benchmark. With size=auto it fills the memory.
workload: linpack
size: 4000
