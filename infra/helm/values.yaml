# docs/operations/kubernetes.md explains these.
image:
  repository: "" # Required: where you pushed the build of infra/Dockerfile.
  tag: "" # Default: the chart's appVersion.
  pullSecrets: []

# An existing Secret. Each key becomes a variable: DATABASE_URL, REDIS_URL, ROTA_TOKEN,
# ROTA_SECRET_KEY and the models' keys.
secret: rota
# Variables that are no secret, such as ROTA_MODEL.
env: {}

# For every pod. An account may give access to S3; no pod gets a token for Kubernetes' API.
serviceAccountName: default
nodeSelector: {}
tolerations: []
volumes: [] # Such as a certificate authority, or a settings file.
volumeMounts: []

api:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}

worker:
  replicas: 2 # With autoscaling, the fewest.
  drainSeconds: 120 # How long a stopping worker waits for its model calls.
  resources:
    requests: {cpu: "1", memory: 512Mi} # One process, which uses one core at most.
  autoscaling:
    enabled: false
    maxReplicas: 10
    queueWaitMilliseconds: 500
    cpuPercent: 70
  # With a size, each worker is a machine with a lasting name and disk, as repositories need.
  disk:
    size: ""
    storageClass: ""
  sandbox:
    enabled: false
    seccompProfile: {type: Unconfined}
    appArmorProfile: {type: Unconfined}

ingress:
  host: "" # None is made without one.
  className: ""
  tlsSecret: ""
  annotations: {}
