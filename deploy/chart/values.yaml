# The images are not published. Build them, push them to a registry of your own, and name them here.
# An empty tag means the chart's appVersion. A digest pins the image.
image:
  repository: refit.local/refit-operator
  tag: ""
  digest: ""
agentImage:
  repository: refit.local/refit-agent
  tag: ""
  digest: ""
# One Secret in the release's namespace, for the operator's pods and the packages'.
imagePullSecret: ""

nameOverride: ""
fullnameOverride: ""
useHostNetwork: false
# For the operator's pods and step pods. Empty makes a class that outranks workloads, and preempts none.
priorityClassName: ""

controllerManager:
  replicas: 2
  podDisruptionBudget: # Only with several replicas.
    minAvailable: 1
  tolerations: []
  selectors: {} # The pods' nodeSelector.
  nodeAffinity:
    matchExpressions: []
  serviceAccount:
    annotations: {}
  manager:
    # The operator's settings, in camel case: copyDirRoot sets COPY_DIR_ROOT.
    env:
      logLevel: info
      metricsPort: ":8080"
      probePort: ":8081"
      webhookPort: ":9443"
    resources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {cpu: "1", memory: 512Mi}
    containerSecurityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]

webhook:
  enable: true
  secretName: webhook-cert
  serviceName: refit-webhook

# The Secrets, in the release's namespace, that policies' healthChecks may name.
healthCheckSecrets: []
# Likewise for policies' notices. Each has the key url, and perhaps ca.crt.
noticeSecrets: []

# Which images may run as root on the nodes, and on whose word. Needs Kubernetes 1.30.
packagePolicy:
  enabled: false
  mode: Deny # Or Warn, or Audit.
  deny: [] # For example {registries: ['docker\.io']}.
  allow: {} # By name, for example {ours: {anyone: true, images: ['registry\.example\.com/.+']}}.

# Experimental: serves StandbyVolumes. Only with this may the operator write VolumeAttachments.
standbyVolumes:
  enabled: false

uninstall:
  # Has `helm uninstall` delete every Skyhook, NodeWright and all of Refit's objects, and then their definitions.
  purge: false
  # For that, and for releasing standbys. Keep it below Helm's --timeout.
  timeout: 4m

metrics:
  # true serves /metrics over HTTPS, to authorised accounts only. null means true if the port is 8443.
  secure: null
  # Lets this account read secure metrics.
  addServiceAccountBinding: false
  serviceAccountName: prometheus
  serviceAccountNamespace: monitoring
metricsService:
  type: ClusterIP
  annotations: {}

monitoring:
  # A ConfigMap with the Grafana dashboard, labelled for Grafana's sidecar.
  dashboard: false
  # The alerts as a PrometheusRule, and a ServiceMonitor. Both need the Prometheus Operator's CRDs.
  prometheusOperator: false
  # Further labels for those two, for your Prometheus to select them by.
  labels: {}

# ClusterRoles to bind to people. The viewer runs every command of the plugin that only reads, and so reads
# pods, their logs and ConfigMaps in every namespace. The editor also writes Skyhooks and NodeWrights.
rbac:
  createSkyhookViewerRole: false
  createSkyhookEditorRole: false

# What each container of a package gets if the package sets no resources. null or false leaves it out.
limitRange:
  defaultRequest: {cpu: 250m, memory: 256Mi}
  # Limits, such as {cpu: "4", memory: 8Gi}, for those containers and for an Operation's commands. Host work that
  # passes the memory limit is killed half-way.
  default: {}
