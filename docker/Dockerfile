# One image serves as Ray head, Ray worker and MLflow server. From the repository's root:
#
#   docker build -f docker/Dockerfile -t knobwise:0.2.0-cpu .
#   docker build -f docker/Dockerfile -t knobwise:0.2.0-cuda --build-arg DEVICE=cuda .
#
# BASE may be any Debian image with Python 3.11 and pip. TORCH_INDEX is where torch comes from.
# Podman 4 needs DEVICE spelt out, also for the CPU.
ARG DEVICE=cpu
ARG BASE=python:3.11.13-slim-bookworm

# hadolint ignore=DL3006
FROM ${BASE} AS base
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
# Ray's cluster launcher needs ssh and rsync, and KubeRay's probes need wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

FROM base AS torch-cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir --index-url "${TORCH_INDEX}" torch==2.13.0

# This build of torch brings its own CUDA libraries. The host supplies only the driver, 580 or later.
FROM base AS torch-cuda
# NVIDIA's runtime gives no GPU to an image that asks for none, and Ray's launcher does not ask.
# GKE mounts the driver under /usr/local/nvidia, and leaves the paths to the image.
ENV NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PATH=${PATH}:/usr/local/nvidia/bin
ARG TORCH_INDEX=""
# hadolint ignore=DL3013
RUN pip install --no-cache-dir ${TORCH_INDEX:+--index-url "${TORCH_INDEX}"} torch==2.13.0

# hadolint ignore=DL3006
FROM torch-${DEVICE}
# Not in a virtual environment: Ray would copy all of it for each study that has `requirements`.
WORKDIR /opt/knobwise
COPY LICENSE README.md constraints.txt pyproject.toml ./
COPY search_spaces search_spaces
COPY src src
RUN pip install --no-cache-dir --constraint constraints.txt ".[postgres,s3]"

# A new named volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 1000 --create-home --home-dir /var/lib/knobwise knobwise \
    && install -d -o knobwise -g knobwise /var/lib/knobwise/runs /var/lib/knobwise/artifacts
USER 1000
WORKDIR /var/lib/knobwise
COPY --chown=1000:1000 docker/ray_bootstrap_config.yaml ./
ENV HOME=/var/lib/knobwise \
    KNOBWISE_HOME=/var/lib/knobwise/runs \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL="" \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    DO_NOT_TRACK=true
CMD ["knobwise", "--help"]
