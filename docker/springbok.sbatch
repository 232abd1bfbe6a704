#!/usr/bin/env bash
# sbatch --nodes=2 --cpus-per-task=32 --gpus-per-task=1 docker/springbok.sbatch --level_name=pong
# Each task is a learner with actors on its own cores. A minute before the time limit they save, and
# the job queues itself again and resumes. SPRINGBOK names the program, and LOGDIR a shared folder.
#SBATCH --job-name=springbok
#SBATCH --ntasks-per-node=1
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=TERM@60
set -euo pipefail

springbok=${SPRINGBOK:-springbok}
logdir=${LOGDIR:-runs/slurm-$SLURM_JOB_ID}
mkdir -p "$logdir"
key=$logdir/job-$SLURM_JOB_ID.key
rm -f "$key"
"$springbok" keygen "$key" >/dev/null
trap 'rm -f "$key"' EXIT

first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
address=$(scontrol show node "$first" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
# Below the ports that the kernel hands out by itself.
port=$((20000 + SLURM_JOB_ID % 10000))

export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
status=0
srun "$springbok" --num_learners="${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES}" --logdir="$logdir" \
  --rendezvous_address="$address:$port" --key_file="$key" "$@" || status=$?
if ((status == 143)); then scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
