# For `promtool test rules`.
rule_files: [../../deploy/chart/monitoring/alerts.yaml]
tests:
- name: no leader
  interval: 1m
  input_series:
  - {series: 'refit_leader{pod="a"}', values: 1x10 0x10}
  - {series: 'refit_leader{pod="b"}', values: 0x20}
  promql_expr_test:
  - {expr: 'ALERTS{alertstate="firing"}', eval_time: 14m}
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 17m
    exp_samples: [{labels: '{alertname="RefitNoLeader"}', value: 1}]

- name: a check with no answer and a node that fails its release, but not a check that fires or a node that starts up
  interval: 1m
  input_series:
  - {series: refit_leader, values: 1x60}
  - {series: 'refit_gate_waiting_nodes{reason="HealthCheckFiring"}', values: 1x60}
  - {series: 'refit_gate_waiting_nodes{reason="AwaitingConditions"}', values: 1x60}
  - {series: 'refit_gate_waiting_nodes{reason="HealthCheckFailing"}', values: 0x30 1x30}
  - {series: 'refit_gate_waiting_nodes{reason="ConditionsNotMet"}', values: 0x30 1x30}
  promql_expr_test:
  - {expr: ALERTS, eval_time: 29m}
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 50m
    exp_samples: [{labels: '{alertname="RefitHealthUnknown"}', value: 1}, {labels: '{alertname="RefitNodeNotReturned"}', value: 1}]

- name: drains that finish are not stuck, and one that does not is
  interval: 1m
  input_series:
  - {series: refit_leader, values: 1x120}
  - {series: 'refit_gate_waiting_nodes{reason="PodDisruptionBudget"}', values: 1x120}
  - {series: refit_drain_duration_seconds_count, values: 0+1x60 60x60}
  promql_expr_test:
  - {expr: ALERTS, eval_time: 60m}
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 110m
    exp_samples: [{labels: '{alertname="RefitDrainStuck"}', value: 1}]

- name: a failed node of a NodeWright is counted once
  interval: 1m
  input_series:
  - {series: refit_leader, values: 1x20}
  - {series: 'nodewright_node_status_count{nodewright_name="kernel",status="erroring"}', values: 2x20}
  - {series: 'skyhook_node_status_count{skyhook_name="kernel",status="erroring"}', values: 2x20}
  alert_rule_test:
  - {alertname: RefitNodeFailed, eval_time: 5m}
  - alertname: RefitNodeFailed
    eval_time: 15m
    exp_alerts:
    - exp_labels: {name: kernel, severity: warning}
      exp_annotations:
        summary: "kernel is failing; nodes in error: 2."
        description: "`kubectl refit node status --skyhook kernel` has the step's last words."

- name: only a rollout that finishes no node is stalled, and not while it waits for a window
  interval: 1m
  input_series:
  - {series: refit_leader, values: 1x200}
  - {series: 'skyhook_status{skyhook_name="still",status="in_progress"}', values: 1x200}
  - {series: 'skyhook_node_status_count{skyhook_name="still",status="complete"}', values: 3x200}
  - {series: 'skyhook_status{skyhook_name="moving",status="in_progress"}', values: 1x200}
  - {series: 'skyhook_node_status_count{skyhook_name="moving",status="complete"}', values: 0+1x200}
  - {series: 'refit_gate_waiting_nodes{reason="OutsideWindow"}', values: 0x150 4x50}
  promql_expr_test:
  - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
    eval_time: 130m
    exp_samples: [{labels: '{alertname="RefitRolloutStalled",name="still"}', value: 1}]
  - {expr: ALERTS, eval_time: 160m}

- name: every other kind of work, but not one that is paused or that gets on
  interval: 1m
  input_series:
  - {series: refit_leader, values: 1x200}
  - {series: 'refit_work_nodes{kind="Trigger", name="gpu", state="failed", reason="NeedsPerson"}', values: 1x200}
  - {series: 'refit_work_nodes{kind="Trigger", name="disk", state="blocked", reason="BreakerOpen"}', values: 9x200}
  - {series: 'refit_work_nodes{kind="Operation", name="upgrade", state="failed", reason="Timeout"}', values: 1x200}
  - {series: 'refit_work_nodes{kind="Operation", name="later", state="blocked", reason="Paused"}', values: 1x200}
  - {series: 'refit_work_nodes{kind="NodeHold", name="fan", state="blocked", reason="PodDisruptionBudget"}', values: 1x200}
  - {series: 'refit_work_nodes{kind="DaemonSetRollout", name="driver", state="blocked", reason="ProtectedPods"}', values: 1x200}
  - {series: 'refit_work_nodes{kind="DaemonSetRollout", name="driver", state="done"}', values: 0+1x200}
  - {series: 'refit_drifted_nodes{kind="Skyhook", name="tuning"}', values: 2x200}
  promql_expr_test:
  - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
    eval_time: 190m
    exp_samples:
    - {labels: '{alertname="RefitNodeNeedsPerson", name="gpu"}', value: 1}
    - {labels: '{alertname="RefitTriggerStopped", name="disk"}', value: 1}
    - {labels: '{alertname="RefitWorkFailed", name="upgrade"}', value: 1}
    - {labels: '{alertname="RefitWorkBlocked", name="fan"}', value: 1}
    - {labels: '{alertname="RefitDrift", name="tuning"}', value: 1}
