"""A kubeadm cluster whose nodes run systemd, containerd and the kubelet in Linux namespaces.

The isolation stops accidents, not attacks: the nodes share the machine's kernel.
"""
