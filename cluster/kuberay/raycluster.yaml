# A head that stays up, and GPU workers that come and go with the work. It needs the KubeRay
# operator and the secret `knobwise`. Change the lines marked CHANGE first. See docs/clusters.md.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: knobwise
spec:
  rayVersion: "2.61.0"
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 300
    env:
      - &mode {name: RAY_AUTH_MODE, value: token}
      - &token
        name: RAY_AUTH_TOKEN
        valueFrom:
          secretKeyRef: {name: knobwise, key: ray-token}
  headGroupSpec:
    serviceType: ClusterIP
    # It runs each job's driver, and no trials.
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        securityContext: &unprivileged
          runAsNonRoot: true
          runAsUser: 1000
          fsGroup: 1000
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray-head
            image: registry.example.com/knobwise:0.2.0-cpu  # CHANGE
            env:
              - *mode
              - *token
              - {name: MLFLOW_TRACKING_URI, value: "https://mlflow.example.com"}  # CHANGE
              - name: MLFLOW_TRACKING_TOKEN
                valueFrom:
                  secretKeyRef: {name: knobwise, key: mlflow-token, optional: true}
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: dashboard, containerPort: 8265}
            resources:
              requests: {cpu: "2", memory: 12Gi}
              limits: {cpu: "4", memory: 12Gi}
            volumeMounts:
              - {name: outbox, mountPath: /var/lib/knobwise/runs}
        volumes:
          - name: outbox
            persistentVolumeClaim: {claimName: knobwise-outbox}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          securityContext: *unprivileged
          restartPolicy: Never
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: ray-worker
              image: registry.example.com/knobwise:0.2.0-cuda  # CHANGE
              env: [*mode, *token]
              # Two trials share a card, and each needs a core.
              resources:
                requests: {cpu: "3", memory: 12Gi, nvidia.com/gpu: "1"}
                limits: {cpu: "3", memory: 12Gi, nvidia.com/gpu: "1"}
