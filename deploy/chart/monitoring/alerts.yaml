# A Prometheus rule file. A NodeWright is also in the skyhook_ metrics, unless PUBLISH_LEGACY_METRICS is off,
# so `or` counts each rollout once either way.
groups:
- name: refit
  rules:
  - record: refit:rollout_nodes
    expr: >-
      max by (name, status) (label_replace(nodewright_node_status_count, "name", "$1", "nodewright_name", "(.*)"))
      or max by (name, status) (label_replace(skyhook_node_status_count, "name", "$1", "skyhook_name", "(.*)"))
  - record: refit:rollout_status
    expr: >-
      max by (name, status) (label_replace(nodewright_status, "name", "$1", "nodewright_name", "(.*)"))
      or max by (name, status) (label_replace(skyhook_status, "name", "$1", "skyhook_name", "(.*)"))

  - alert: RefitNoLeader
    expr: absent(refit_leader == 1)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of Refit leads, so maintenance stands still and held nodes stay cordoned.
      description: Look at the operator's pods and their logs.

  - alert: RefitDrainStuck
    # Nodes that drain one after another keep the gauge up too, but they also finish drains.
    expr: >-
      sum(refit_gate_waiting_nodes{reason=~"DrainOverdue|DrainTimeout|DrainGivenUp"}) > 0
      or (sum(refit_gate_waiting_nodes{reason=~"ProtectedPods|PodDisruptionBudget|EvictionRefused|UnmanagedPod|EmptyDirData|PodsTerminating"}) > 0
      unless sum(increase(refit_drain_duration_seconds_count[15m])) > 0)
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "Drains have been stuck for half an hour; nodes waiting: {{ $value }}."
      description: "`kubectl refit why NODE` names the pod and the remedy for each cordoned node."

  - alert: RefitHealthUnknown
    expr: sum(refit_gate_waiting_nodes{reason="HealthCheckFailing"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "A policy's health check gets no answer; nodes waiting: {{ $value }}."
      description: "`kubectl describe maintenancepolicies` has the error."

  - alert: RefitNodeNotReturned
    expr: sum(refit_gate_waiting_nodes{reason=~"ConditionsNotMet|DaemonSetsNotReady|NodeDegraded|ReleaseCommandFailed"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Nodes fail a release check after their work, and stay cordoned: {{ $value }}."
      description: "`kubectl refit why NODE` names the check."

  - alert: RefitNodeFailed
    expr: sum by (name) (refit:rollout_nodes{status="erroring"}) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.name }} is failing; nodes in error: {{ $value }}."
      description: "`kubectl refit node status --skyhook {{ $labels.name }}` has the step's last words."

  - alert: RefitNodeNeedsPerson
    expr: sum by (name) (refit_work_nodes{reason="NeedsPerson"}) > 0
    labels: {severity: warning}
    annotations:
      summary: "Trigger {{ $labels.name }} has spent its attempts; nodes: {{ $value }}."
      description: "`kubectl refit status` names the nodes, and the commands that answer them."

  - alert: RefitTriggerStopped
    expr: sum by (name, reason) (refit_work_nodes{reason=~"BreakerOpen|ProbeFailing"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Trigger {{ $labels.name }} repairs nothing, for {{ $labels.reason }}; nodes: {{ $value }}."
      description: "`kubectl describe trigger {{ $labels.name }}` says why."

  - alert: RefitWorkFailed
    expr: sum by (kind, name) (refit_work_nodes{kind=~"Operation|DaemonSetRollout", state="failed"}) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.kind }} {{ $labels.name }} has failed; nodes: {{ $value }}."
      description: "`kubectl refit status` has the cause and the remedy."

  - alert: RefitWorkBlocked
    expr: >-
      sum by (kind, name) (refit_work_nodes{kind!~"Skyhook|NodeWright", state="blocked", reason!~"Paused|PolicyPaused|BreakerOpen|ProbeFailing"}) > 0
      unless on (kind, name) changes(refit_work_nodes{state="done"}[30m]) > 0
    for: 2h
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.kind }} {{ $labels.name }} has been blocked for two hours; nodes: {{ $value }}."
      description: "`kubectl refit status` has the cause and the remedy."

  - alert: RefitDrift
    expr: max by (name) (refit_drifted_nodes) > 0
    labels: {severity: info}
    annotations:
      summary: "Hosts have drifted from {{ $labels.name }}; nodes: {{ $value }}."
      description: "`kubectl refit verify {{ $labels.name }}` lists what no longer holds."

  - alert: RefitRolloutStalled
    # It is no stall to wait for a maintenance window.
    expr: >-
      sum by (name) (refit:rollout_status{status=~"in_progress|blocked|waiting|erroring"}) > 0
      unless on (name) changes(refit:rollout_nodes{status="complete"}[30m]) > 0
      unless on () sum(refit_gate_waiting_nodes{reason=~"OutsideWindow|Blackout"}) > 0
    for: 2h
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.name }} has finished no node for two hours."
      description: "`kubectl refit rollout status {{ $labels.name }}` says what it waits for."
