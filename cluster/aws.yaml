# A head that stays up, and spot GPU workers that come and go with the work:
#
#   ray up cluster/aws.yaml
#   ray dashboard cluster/aws.yaml     # an SSH tunnel to 127.0.0.1:8265
#
# Change the lines marked CHANGE first. See docs/clusters.md.
cluster_name: knobwise
max_workers: 8
upscaling_speed: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: 123456789012.dkr.ecr.us-west-2.amazonaws.com/knobwise:0.2.0-cuda  # CHANGE
  container_name: knobwise
  head_run_options:
    - --env MLFLOW_TRACKING_URI=https://mlflow.example.com  # CHANGE
    # Results wait here while MLflow is down.
    - --volume knobwise-outbox:/var/lib/knobwise/runs
  run_options:
    - --ulimit nofile=65536:65536
    - --env RAY_AUTH_MODE=token
    - --env RAY_AUTH_TOKEN_PATH=/var/lib/knobwise/ray-token
    - --env RAY_enable_autoscaler_v2=1

head_node_type: head
available_node_types:
  head:
    # It runs each job's driver and no trials, and is never a spot machine.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      # Ray's default is too old: this torch needs NVIDIA's driver 580.
      ImageId: &image ami-00000000000000000  # CHANGE
      # It may pull the image, and start and end the workers.
      IamInstanceProfile: {Name: knobwise-head}  # CHANGE
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}
  spot-gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      InstanceType: g6.xlarge
      ImageId: *image
      # It may pull the image.
      IamInstanceProfile: {Name: knobwise-worker}  # CHANGE
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk

file_mounts:
  /var/lib/knobwise/ray-token: ~/.ray/auth_token

# On each host, before it pulls the image.
initialization_commands:
  - >-  # CHANGE
    aws ecr get-login-password --region us-west-2
    | docker login --username AWS --password-stdin 123456789012.dkr.ecr.us-west-2.amazonaws.com

# The image has everything.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

# A second `ray up` runs these again. It leaves a Ray that is up, and its jobs, alone.
head_start_ray_commands:
  - >-
    wget --quiet --output-document=- http://127.0.0.1:8265/api/gcs_healthz
    || ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - >-
    wget --quiet --output-document=- http://127.0.0.1:52365/api/local_raylet_healthz
    || ray start --address=$RAY_HEAD_IP:6379
