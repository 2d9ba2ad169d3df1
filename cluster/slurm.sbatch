#!/bin/bash
# Runs a study on a Slurm allocation, and resumes it when the job is requeued. With knobwise on the
# PATH, from the study's folder:
#
#   sbatch --nodes=2 --gpus-per-node=4 slurm.sbatch study.yaml [more options of `knobwise run`]
#
# See docs/clusters.md, above all for where the store may be.
#SBATCH --job-name=knobwise
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -euo pipefail
: "${1:?Name a study, as in: sbatch slurm.sbatch study.yaml}"

# Shortly before the time limit. The count ends a job whose trials are too long ever to finish.
requeue() {
  if ((${SLURM_RESTART_COUNT:-0} < 10)); then
    echo "The time is nearly up, so the job goes back into the queue."
    scontrol requeue "$SLURM_JOB_ID"
  fi
}
trap requeue USR1

# Others on these nodes can reach Ray's ports, but only this job knows the token.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=
export RAY_ENABLE_UV_RUN_RUNTIME_ENV=0

head=$SLURMD_NODENAME
free_port() { python -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])'; }
port=$(free_port)
address=$(hostname):$port

# With this file in its HOME, the head does not ask the clouds' metadata addresses who hosts it.
scratch=$(mktemp -d /tmp/knobwise.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
echo "provider: {type: local}" >"$scratch/ray_bootstrap_config.yaml"
own_home=(HOME="$scratch" KNOBWISE_REAL_HOME="$HOME" PYTHONUSERBASE="${PYTHONUSERBASE:-$HOME/.local}")

# Port 0 is any free one, as other jobs may run Ray here too. Slurm ends these steps with the job.
step=(srun --ntasks-per-node=1 --cpus-per-task="$SLURM_CPUS_PER_TASK")
ray=(ray start --block --num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}"
  --object-store-memory=2000000000 --min-worker-port=0 --max-worker-port=0
  --dashboard-agent-listen-port=0)
"${step[@]}" --nodes=1 --ntasks=1 --nodelist="$head" env "${own_home[@]}" "${ray[@]}" --head \
  --port="$port" --ray-client-server-port="$(free_port)" --include-dashboard=false \
  --temp-dir="$scratch" &
if ((others = SLURM_JOB_NUM_NODES - 1)); then
  "${step[@]}" --nodes="$others" --ntasks="$others" --exclude="$head" "${ray[@]}" \
    --address="$address" &
fi

export RAY_ADDRESS=$address
timeout 600 python -P - <<'PYTHON'
import os, time, ray

ray.init(logging_level="ERROR")
while len(ray.nodes()) < int(os.environ["SLURM_JOB_NUM_NODES"]):
    time.sleep(1)
PYTHON

knobwise doctor

# In the background, as bash runs a trap only between commands. A second `wait` follows the trap.
knobwise run ${SLURM_GPUS_ON_NODE:+--device=cuda} "$@" &
run=$!
while wait "$run" && status=0 || status=$?; kill -0 "$run" 2>/dev/null; do :; done
exit "$status"
