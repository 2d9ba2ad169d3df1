# Results wait here while MLflow is down, also across a restart of the head.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: knobwise-outbox
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
