# A head that stays up, and spot GPU workers that come and go with the work:
#
#   ray up cluster/aws.yaml
#   ray dashboard cluster/aws.yaml     # an SSH tunnel to 127.0.0.1:8265
#
# Change the two lines marked CHANGE first. See docs/clusters.md.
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
  image: registry.example.com/knobwise:0.1.0-cuda  # CHANGE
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
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}
  spot-gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6.2xlarge
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk

file_mounts:
  /var/lib/knobwise/ray-token: ~/.ray/auth_token

# The image has everything, except what the autoscaler needs to talk to AWS.
initialization_commands: []
setup_commands: []
head_setup_commands:
  - pip install --user 'boto3>=1.34,<2'
worker_setup_commands: []

head_start_ray_commands:
  - ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray start --address=$RAY_HEAD_IP:6379
