# A script written for torchrun, with one rank on each node. Every node needs PyTorch; if that is
# in a virtual environment, add env.PATH=/path/to/venv/bin to the command line.
workload: command
command: [python3, train.py]
files: [train.py]
torch: true
ranks_per_node: 1
metrics: {loss: 'loss (\S+)'}
expect: slope 3\.00
