apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: costatus
  namespace: costatus
  labels:
    app.kubernetes.io/name: costatus
spec:
  groups:
  - name: costatus
    # Three rules go by the condition's age and not by "for", which a new reason or leader would start again.
    rules:
    - alert: CostatusComponentDown
      expr: |
        max by (namespace, name, reason) (costatus_operator_conditions{condition="Available"}) == 0
        and on (namespace, name) costatus_operator_condition_age_seconds{condition="Available"} > 600
      labels: {severity: critical}
      annotations:
        summary: "{{ $labels.name }} has not been Available for 10 minutes ({{ $labels.reason }})."
        description: "For the cause, run: costatus status {{ $labels.name }}"
        runbook_url: docs/metrics.md#costatuscomponentdown
    - alert: CostatusComponentDegraded
      expr: |
        max by (namespace, name, reason) (costatus_operator_conditions{condition="Degraded"}) == 1
        and on (namespace, name) costatus_operator_condition_age_seconds{condition="Degraded"} > 600
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.name }} has been Degraded for 10 minutes ({{ $labels.reason }})."
        description: "For the cause, run: costatus status {{ $labels.name }}"
        runbook_url: docs/metrics.md#costatuscomponentdegraded
    - alert: CostatusRolloutTooLong
      expr: |
        max by (namespace, name, reason) (costatus_operator_conditions{condition="Progressing"}) == 1
        and on (namespace, name) costatus_operator_condition_age_seconds{condition="Progressing"} > 3600
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.name }} has been Progressing for an hour ({{ $labels.reason }})."
        description: "For the workloads that it waits for, run: costatus status {{ $labels.name }}"
        runbook_url: docs/metrics.md#costatusrollouttoolong
    - alert: CostatusComponentFlapping
      # increase() extrapolates, so five changes come to a little more than 5.
      expr: |
        sum by (namespace, name, condition) (
          increase(costatus_operator_condition_transitions_total{condition=~"Available|Degraded"}[30m])
        ) > 5.5
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.condition }} of {{ $labels.name }} keeps changing."
        description: "For each incident and its causes, run: costatus history {{ $labels.name }}"
        runbook_url: docs/metrics.md#costatuscomponentflapping
    - alert: CostatusNameTaken
      expr: max by (namespace, name) (costatus_operator_name_taken) == 1
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: "The ClusterOperator {{ $labels.name }} is someone else's, so its OperatorConfig does nothing."
        description: "For its owner, and how to hand it over, run: costatus status {{ $labels.name }}"
        runbook_url: docs/metrics.md#costatusnametaken
    - alert: CostatusNoLeader
      expr: absent(costatus_leader == 1)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No replica of costatus is known to lead, so its ClusterOperators may be out of date.
        description: Check the pods and the Lease in the namespace costatus, and that Prometheus can scrape them.
        runbook_url: docs/metrics.md#costatusnoleader
    - alert: CostatusStatusWritesFailing
      expr: |
        (
          sum by (namespace, name) (increase(costatus_status_writes_total{result!="ok"}[3m])) > 0
          or sum by (namespace, name) (increase(costatus_status_read_errors_total[3m])) > 0
        )
        unless sum by (namespace, name) (increase(costatus_status_writes_total{result="ok"}[3m])) > 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: "The ClusterOperator {{ $labels.name }} can't be written, so it is out of date."
        description: The log of the leading costatus pod has the API server's answer.
        runbook_url: docs/metrics.md#costatusstatuswritesfailing
    - alert: CostatusShortOfResources
      expr: sum by (namespace, resource) (increase(costatus_shortages_total[3m])) > 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: "costatus is short of {{ $labels.resource }}, so its ClusterOperators may be out of date."
        description: The log of the leading costatus pod says what had to wait.
        runbook_url: docs/metrics.md#costatusshortofresources
