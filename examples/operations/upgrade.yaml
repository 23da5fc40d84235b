# Upgrades a kubeadm cluster by one minor version. Back etcd up first.
apiVersion: refit.dev/v1alpha1
kind: Operation
metadata:
  name: to-1-34
spec:
  executionMode: Auto  # DryRun rehearses it; Controlled asks before each command.
  upgrade:
    kubernetesVersion: v1.34.3
    # An image of yours with kubeadm, kubelet and kubectl in one folder.
    binaries: {image: "refit.local/kubernetes-binaries:v1.34.3", path: /bin}
    maxParallelWorkers: 2
  waitForDaemonSets: [kube-system/kube-proxy]
