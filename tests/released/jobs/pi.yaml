# pi from a billion terms of 4 (1 - 1/3 + 1/5 - ...), on every GPU or, without any, on every core.
# Any key can be overridden or swept: clusterrun jobs/pi.yaml terms=1e11 ranks=1,2
workload: pi
terms: 1e9
