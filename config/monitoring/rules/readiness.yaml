# Faults that hold up no Machine yet, and would stop the next scale-up or repair.
groups:
  - name: cloudscale-readiness
    rules:
      - alert: CloudscaleMachineSetPreflightFailing
        expr: max by (namespace, machineset, check) (max_over_time(mapi_cloudscale_machineset_preflight_problems[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: MachineSet {{ $labels.machineset }} could not make a server ({{ $labels.check }}).
          description: >-
            Its next scale-up, or the replacement of one of its Machines, would fail. Running Machines are safe. The
            set's PreflightFailed event and "oc cloudscale doctor" name the field.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachineSetPreflightFailing.md

      - alert: CloudscaleBootImageOld
        expr: |
          time() - max by (namespace, machineset) (max_over_time(mapi_cloudscale_machineset_image_created_timestamp_seconds[5m]))
          > 8760 * 3600
        for: 1h
        labels: {severity: info}
        annotations:
          summary: MachineSet {{ $labels.machineset }} boots from an image that is over a year old.
          description: >-
            Running Nodes are not affected. A new one starts from that image and has to update itself, and an image that
            is too far behind the cluster may fail to join. "oc cloudscale images list" shows it.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleBootImageOld.md

      - alert: CloudscaleMachinesLeftBehind
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_machineset_left_behind_machines[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: MachineSet {{ $labels.machineset }} owns Machines that its selector does not match.
          description: >-
            The set does not count them, so it creates others, and no scale-down removes them. Their servers are still
            billed. The set's MachinesLeftBehind event names them.
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleMachinesLeftBehind.md

      # Longer than the pod takes to move when its node is upgraded.
      - alert: CloudscaleCompanionsUnhealthy
        expr: min by (namespace, check) (min_over_time(mapi_cloudscale_companions_healthy[3m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The MachineSet, nodelink and health-check controllers are not {{ $labels.check }}.
          description: >-
            {{ if eq $labels.check "available" }}Deployment appuio-machine-api-controllers has no ready pod. No MachineSet
            scales, no new Machine reaches Running, and no unhealthy Node is replaced.{{ else }}Deployment
            appuio-machine-api-controllers cannot be brought in line with the OpenShift release.{{ end }}
          runbook_url: https://github.com/mapi-cloudscale/machine-api-provider-cloudscale/blob/main/docs/runbooks/CloudscaleCompanionsUnhealthy.md
