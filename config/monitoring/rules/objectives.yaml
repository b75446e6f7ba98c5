# Objectives for provisioning. The records count every Machine that was not cancelled. The alerts leave out what
# another alert has reported, and are the net for trouble that is too brief or too mild for those.
groups:
  - name: cloudscale-objectives
    rules:
      - record: mapi_cloudscale:provisioning_success:ratio7d
        expr: |
          sum by (namespace) (increase(mapi_cloudscale_machine_outcomes_total{outcome="ready"}[7d]))
          / (sum by (namespace) (increase(mapi_cloudscale_machine_outcomes_total{outcome!="cancelled"}[7d])) > 0)

      - record: mapi_cloudscale:provisioning_in_time:ratio7d
        expr: |
          sum by (namespace) (increase(${readyInTime}[7d]))
          / (sum by (namespace) (increase(mapi_cloudscale_time_to_ready_seconds_count[7d])) > 0)

      - alert: CloudscaleProvisioningSuccessBudgetBurn
        expr: ${burning . (outcomes failures "30m") (outcomes (print "ready|" failures) "30m")}
        labels: {severity: warning}
        annotations:
          summary: Fewer than ${percent .objective} of new Machines become Ready.
          description: >-
            {{ $value | humanizePercentage }} of recent Machines were refused or never became Ready, on ${.occasions}
            or more occasions that no other alert reported. The objective is that ${percent .objective} succeed.

      - alert: CloudscaleProvisioningTimeBudgetBurn
        expr: |
          ${- $ready := added "mapi_cloudscale_time_to_ready_seconds_count" "30m" -}
          ${burning . (print "(" $ready " - " (added readyInTime "30m") ")") $ready}
        labels: {severity: warning}
        annotations:
          summary: Fewer than ${percent .objective} of new Machines are Ready within ${words .within}.
          description: >-
            {{ $value | humanizePercentage }} of recent Machines took longer than ${words .within} to become Ready, on
            ${.occasions} or more occasions that no other alert reported. Pods that need a new Node wait that long.
