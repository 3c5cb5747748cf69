workload: pi
name: every key
terms: 1_000_003
device: cpu
nodes: 1
ranks: 2
threads: 1
streams: 3
sharing: timeslice
bind: none
oversubscribe: true
balance: even
repeat: 3
warmup: 1
scaling: strong
timeout: 1h30m
