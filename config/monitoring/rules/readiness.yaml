# Faults that hold up no Machine yet, and would stop the next scale-up or repair.
groups:
  - name: cloudscale-readiness
    rules:
      - alert: CloudscaleMachineSetPreflightFailing
        expr: max by (namespace, machineset, check) (max_over_time(mapi_cloudscale_machineset_preflight_problems[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: MachineSet {{ $labels.machineset }} could not make a server ({{ $labels.check }}).
          description: >-
            Its next scale-up, or the replacement of one of its Machines, would fail. Running Machines are safe. The
            set's PreflightFailed event and "oc cloudscale doctor" name the field.

      - alert: CloudscaleBootImageOld
        expr: |
          time() - max by (namespace, machineset) (max_over_time(mapi_cloudscale_machineset_image_created_timestamp_seconds[5m]))
          > ${seconds .age}
        labels: {severity: info}
        annotations:
          summary: MachineSet {{ $labels.machineset }} boots from an image that is over ${words .age} old.
          description: >-
            Running Nodes are not affected. A new one starts from that image and has to update itself, and an image that
            is too far behind the cluster may fail to join. "oc cloudscale images list" shows it.

      - alert: CloudscaleMachinesLeftBehind
        expr: max by (namespace, machineset) (max_over_time(mapi_cloudscale_machineset_left_behind_machines[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: MachineSet {{ $labels.machineset }} owns Machines that its selector does not match.
          description: >-
            The set does not count them, so it creates others, and no scale-down removes them. Their servers are still
            billed. The set's MachinesLeftBehind event names them.

      # Longer than the pod takes to move when its node is upgraded.
      - alert: CloudscaleCompanionsUnhealthy
        expr: min by (namespace, check) (min_over_time(mapi_cloudscale_companions_healthy[3m])) == 0
        labels: {severity: warning}
        annotations:
          summary: The MachineSet, nodelink and health-check controllers are not {{ $labels.check }}.
          description: >-
            {{ if eq $labels.check "available" }}Deployment appuio-machine-api-controllers has no ready pod. No MachineSet
            scales, no new Machine reaches Running, and no unhealthy Node is replaced.{{ else }}Deployment
            appuio-machine-api-controllers cannot be brought in line with the OpenShift release.{{ end }}

      # The series is rightly absent where OpenShift runs these controllers, so only its loss counts, or a failing scrape.
      - alert: CloudscaleCompanionsUnmonitored
        expr: |
          (
            group by (namespace) (last_over_time(mapi_cloudscale_companions_healthy[${.memory}]))
            or max by (namespace) (up{job=~".*cloudscale.*", endpoint="mac-metrics"}) == 0
          )
          unless on (namespace) mapi_cloudscale_companions_healthy
          and on (namespace) mapi_cloudscale_leader == 1
        labels: {severity: warning}
        annotations:
          summary: Nothing reports on the MachineSet, nodelink and health-check controllers.
          description: >-
            The provider works, but its container machine-api-controllers-manager has not reported for ${words .for}.
            Nothing keeps those controllers in line with the OpenShift release, or would alert if they stopped.
