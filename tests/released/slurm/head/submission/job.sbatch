#!/bin/sh
#SBATCH --job-name=queued
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --output=/dev/null
#SBATCH --comment=clusterrun-6b2fa0ee2bdb2520
#SBATCH --hold

# 'clusterrun submit' freezes the job, its inputs and the program in this folder.
folder=/home/tester/results/fetched
token=clusterrun-6b2fa0ee2bdb2520

# A node that does not share the folder has been given a copy.
if [ ! -e "$folder/submission/$token" ]; then
    home=$(getent passwd "$(id -u)" | cut -d: -f6)
    folder=$home/.cache/clusterrun/$(uname -n)/.jobs/$token
fi
cd "$folder" || exit 3

# It starts the ranks itself, on the nodes of the allocation.
exec submission/clusterrun _batch 2>>logs/slurm.log
