# Gives the worker this machine's GPUs. It needs NVIDIA's driver and container toolkit:
#
#   docker compose -f compose.yaml -f compose.gpu.yaml up --detach --wait
services:
  worker:
    image: knobwise:0.2.0-cuda
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: {DEVICE: cuda}
    pull_policy: build
    # Two trials share a card, and each needs a core.
    command:
      - ray
      - start
      - --block
      - --address=head:6379
      - --num-cpus=${WORKER_CPUS:-8}
      - --object-store-memory=2000000000
    deploy:
      # One worker owns every card. Two would each promise the same cards to Ray.
      replicas: 1
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
