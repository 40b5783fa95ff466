#!/usr/bin/env bash
# A Ray cluster for the length of one mindloop command. With mindloop's environment active:
#
#   sbatch deploy/slurm.sh ladder --out "$SCRATCH/ladder"
#
#SBATCH --job-name=mindloop
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
: "${1:?give a mindloop command, such as: sbatch deploy/slurm.sh ladder --out FOLDER}"

# The token lasts for this job, and reaches the other nodes in their environment alone.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_worker_niceness=0
nodes=$SLURM_JOB_NUM_NODES
if ((nodes == 1)); then
  export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 # binds every port to loopback
fi

# Slurm runs this script on the first node, which becomes the head.
head=$(python -c 'import ray; print(ray.util.get_node_ip_address())')
trap 'ray stop > /dev/null' EXIT
ray start --head --node-ip-address="$head" --port=6379
export RAY_ADDRESS=$head:6379
if ((nodes > 1)); then
  srun --nodes=$((nodes - 1)) --ntasks=$((nodes - 1)) --exclude="$SLURMD_NODENAME" --export=ALL \
    --cpus-per-task="$SLURM_CPUS_ON_NODE" ray start --address="$RAY_ADDRESS" --block &
fi

# mindloop lays the work out on the nodes that it finds, so all must be there first.
python - "$nodes" << 'PYTHON'
import sys, time
import ray

ray.init(logging_level="ERROR")
deadline = time.monotonic() + 300
while (joined := sum(node["Alive"] for node in ray.nodes())) < int(sys.argv[1]):
    if time.monotonic() > deadline:
        sys.exit(f"only {joined} of {sys.argv[1]} nodes joined: check that they can reach the first on port 6379")
    time.sleep(1)
PYTHON

mindloop "$@"
