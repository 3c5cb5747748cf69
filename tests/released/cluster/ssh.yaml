# Boards reached over ssh. Use it with --cluster, or as ~/.config/clusterrun/cluster.yaml.
nodes: ["jetson-[1-3]"]
# user: ubuntu
# network: 192.168.1.0/24
