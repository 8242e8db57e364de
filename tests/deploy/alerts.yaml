# For `promtool test rules`. alerts.rs writes rules.json from the PrometheusRule.
rule_files: [rules.json]
evaluation_interval: 1m
tests:
- name: an outage fires after ten minutes, and ends with the recovery
  interval: 1m
  input_series:
  - series: 'costatus_operator_conditions{pod="a",name="dns",condition="Available",reason="WorkloadUnavailable"}'
    values: 0x12 stale
  - series: 'costatus_operator_conditions{pod="a",name="dns",condition="Available",reason="AsExpected"}'
    values: _x13 1x5
  - series: 'costatus_operator_condition_age_seconds{pod="a",name="dns",condition="Available"}'
    values: 0+60x12 0+60x5
  - series: 'costatus_operator_conditions{pod="a",name="fine",condition="Available",reason="AsExpected"}'
    values: 1x18
  - series: 'costatus_operator_condition_age_seconds{pod="a",name="fine",condition="Available"}'
    values: 9000+60x18
  alert_rule_test:
  - {eval_time: 10m, alertname: CostatusComponentDown}
  - eval_time: 11m
    alertname: CostatusComponentDown
    exp_alerts:
    - exp_labels: {severity: critical, name: dns, reason: WorkloadUnavailable}
      exp_annotations:
        summary: "dns has not been Available for 10 minutes (WorkloadUnavailable)."
        description: "For the cause, run: costatus status dns"
        runbook_url: docs/metrics.md#costatuscomponentdown
  - {eval_time: 13m, alertname: CostatusComponentDown}

- name: a new reason and a new leader do not start the wait again
  interval: 1m
  input_series:
  - series: 'costatus_operator_conditions{pod="a",name="dns",condition="Degraded",reason="RolloutHung"}'
    values: 1x7 stale
  - series: 'costatus_operator_condition_age_seconds{pod="a",name="dns",condition="Degraded"}'
    values: 0+60x7 stale
  - series: 'costatus_operator_conditions{pod="b",name="dns",condition="Degraded",reason="PodsFailing"}'
    values: _x8 1x5
  - series: 'costatus_operator_condition_age_seconds{pod="b",name="dns",condition="Degraded"}'
    values: _x8 480+60x5
  - series: 'costatus_operator_conditions{pod="a",name="fine",condition="Degraded",reason="AsExpected"}'
    values: 0x13
  - series: 'costatus_operator_condition_age_seconds{pod="a",name="fine",condition="Degraded"}'
    values: 9000+60x13
  alert_rule_test:
  - {eval_time: 10m, alertname: CostatusComponentDegraded}
  - eval_time: 11m
    alertname: CostatusComponentDegraded
    exp_alerts:
    - exp_labels: {severity: warning, name: dns, reason: PodsFailing}
      exp_annotations:
        summary: "dns has been Degraded for 10 minutes (PodsFailing)."
        description: "For the cause, run: costatus status dns"
        runbook_url: docs/metrics.md#costatuscomponentdegraded

- name: a rollout fires after an hour, and a held one never
  interval: 1m
  input_series:
  - series: 'costatus_operator_conditions{pod="a",name="dns",condition="Progressing",reason="Deploying"}'
    values: 1x61
  - series: 'costatus_operator_condition_age_seconds{pod="a",name="dns",condition="Progressing"}'
    values: 0+60x61
  - series: 'costatus_operator_conditions{pod="a",name="paused",condition="Progressing",reason="Held"}'
    values: 0x61
  - series: 'costatus_operator_condition_age_seconds{pod="a",name="paused",condition="Progressing"}'
    values: 0+60x61
  alert_rule_test:
  - {eval_time: 60m, alertname: CostatusRolloutTooLong}
  - eval_time: 61m
    alertname: CostatusRolloutTooLong
    exp_alerts:
    - exp_labels: {severity: warning, name: dns, reason: Deploying}
      exp_annotations:
        summary: "dns has been Progressing for an hour (Deploying)."
        description: "For the workloads that it waits for, run: costatus status dns"
        runbook_url: docs/metrics.md#costatusrollouttoolong

- name: repeated failures flap, but not one failure, a restart or many rollouts
  interval: 1m
  input_series:
  - series: 'costatus_operator_condition_transitions_total{name="dns",condition="Degraded"}'
    values: 0x30 1+1x5 6x40
  - series: 'costatus_operator_condition_transitions_total{name="once",condition="Degraded"}'
    values: 40x30 41 42 0x44
  - series: 'costatus_operator_condition_transitions_total{name="busy",condition="Progressing"}'
    values: 0+1x76
  alert_rule_test:
  - {eval_time: 35m, alertname: CostatusComponentFlapping}
  - eval_time: 36m
    alertname: CostatusComponentFlapping
    exp_alerts:
    - exp_labels: {severity: warning, name: dns, condition: Degraded}
      exp_annotations:
        summary: "Degraded of dns keeps changing."
        description: "For each incident and its causes, run: costatus history dns"
        runbook_url: docs/metrics.md#costatuscomponentflapping
  - {eval_time: 70m, alertname: CostatusComponentFlapping}

- name: a taken name fires after five minutes, whichever replica leads, and ends when it is handed over
  interval: 1m
  input_series:
  - series: 'costatus_operator_name_taken{pod="a",name="dns"}'
    values: 1x2 stale
  - series: 'costatus_operator_name_taken{pod="b",name="dns"}'
    values: _x2 1x5 0x2
  - series: 'costatus_operator_name_taken{pod="b",name="fine"}'
    values: 0x10
  alert_rule_test:
  - {eval_time: 4m, alertname: CostatusNameTaken}
  - eval_time: 5m
    alertname: CostatusNameTaken
    exp_alerts:
    - exp_labels: {severity: warning, name: dns}
      exp_annotations:
        summary: "The ClusterOperator dns is someone else's, so its OperatorConfig does nothing."
        description: "For its owner, and how to hand it over, run: costatus status dns"
        runbook_url: docs/metrics.md#costatusnametaken
  - {eval_time: 8m, alertname: CostatusNameTaken}

- name: a handover is quiet, but not standbys alone or no replica at all
  interval: 1m
  input_series:
  - series: 'costatus_leader{pod="a"}'
    values: 1x2 0x17 stale
  - series: 'costatus_leader{pod="b"}'
    values: 0x4 1x4 0x10 stale
  alert_rule_test:
  - {eval_time: 9m, alertname: CostatusNoLeader}
  - {eval_time: 14m, alertname: CostatusNoLeader}
  - eval_time: 15m
    alertname: CostatusNoLeader
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: "No replica of costatus is known to lead, so its ClusterOperators may be out of date."
        description: "Check the pods and the Lease in the namespace costatus, and that Prometheus can scrape them."
        runbook_url: docs/metrics.md#costatusnoleader
  - eval_time: 30m
    alertname: CostatusNoLeader
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: "No replica of costatus is known to lead, so its ClusterOperators may be out of date."
        description: "Check the pods and the Lease in the namespace costatus, and that Prometheus can scrape them."
        runbook_url: docs/metrics.md#costatusnoleader

- name: writes that keep failing fire, but not a blip or retries that land
  interval: 1m
  input_series:
  - series: 'costatus_status_writes_total{name="dns",result="error"}'
    values: 0+20x12
  - series: 'costatus_status_writes_total{name="dns",result="ok"}'
    values: 5x10 6 6
  - series: 'costatus_status_writes_total{name="blip",result="error"}'
    values: 0 1x11
  - series: 'costatus_status_writes_total{name="blip",result="ok"}'
    values: 5x12
  - series: 'costatus_status_writes_total{name="raced",result="conflict"}'
    values: 0+1x12
  - series: 'costatus_status_writes_total{name="raced",result="ok"}'
    values: 0+1x12
  alert_rule_test:
  - {eval_time: 5m, alertname: CostatusStatusWritesFailing}
  - eval_time: 7m
    alertname: CostatusStatusWritesFailing
    exp_alerts:
    - exp_labels: {severity: warning, name: dns}
      exp_annotations:
        summary: "The ClusterOperator dns can't be written, so it is out of date."
        description: "The log of the leading costatus pod has the API server's answer."
        runbook_url: docs/metrics.md#costatusstatuswritesfailing
  - {eval_time: 11m, alertname: CostatusStatusWritesFailing}

- name: reads that keep failing fire, since no write is tried meanwhile
  interval: 1m
  input_series:
  - series: 'costatus_status_read_errors_total{name="dns"}'
    values: 0+20x12
  - series: 'costatus_status_writes_total{name="dns",result="error"}'
    values: 0 1x11
  - series: 'costatus_status_writes_total{name="dns",result="ok"}'
    values: 5x12
  alert_rule_test:
  - eval_time: 9m
    alertname: CostatusStatusWritesFailing
    exp_alerts:
    - exp_labels: {severity: warning, name: dns}
      exp_annotations:
        summary: "The ClusterOperator dns can't be written, so it is out of date."
        description: "The log of the leading costatus pod has the API server's answer."
        runbook_url: docs/metrics.md#costatusstatuswritesfailing

- name: a shortage that goes on fires, and a moment of one does not
  interval: 1m
  input_series:
  - series: 'costatus_shortages_total{resource="files"}'
    values: 0+20x12
  - series: 'costatus_shortages_total{resource="slots"}'
    values: 0 900x11
  alert_rule_test:
  - {eval_time: 5m, alertname: CostatusShortOfResources}
  - eval_time: 7m
    alertname: CostatusShortOfResources
    exp_alerts:
    - exp_labels: {severity: warning, resource: files}
      exp_annotations:
        summary: "costatus is short of files, so its ClusterOperators may be out of date."
        description: "The log of the leading costatus pod says what had to wait."
        runbook_url: docs/metrics.md#costatusshortofresources
