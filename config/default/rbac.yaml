# Every end-to-end test runs the provider with these rights and fails if one is missing.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: machine-api-provider-cloudscale
  namespace: openshift-machine-api
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machine-api-provider-cloudscale
  namespace: openshift-machine-api
rules:
  # Only a rolling replacement creates a Machine. It and a repair that has failed delete one.
  - apiGroups: [machine.openshift.io]
    resources: [machines]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [machine.openshift.io]
    resources: [machines/status, machinesets/status]
    verbs: [patch]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets]
    verbs: [get, list, watch, patch]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets/finalizers]
    verbs: [update]
  # Paused while a server is rebooted or resized.
  - apiGroups: [machine.openshift.io]
    resources: [machinehealthchecks]
    verbs: [list, patch]
  # Counted for the metrics, like clusterautoscalers below.
  - apiGroups: [autoscaling.openshift.io]
    resources: [machineautoscalers]
    verbs: [list]
  # A providerSpec may name or select any Secret. The watch carries metadata only.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # The freeze and the breaker. RBAC cannot limit a create to a name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [machine-api-provider-cloudscale-state]
    verbs: [get, list, watch, update]
  # Prices and quota, which are optional.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [machine-api-provider-cloudscale-cost]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [3a21cedd.appuio.io, 458f6dca.appuio.io]
    verbs: [get, update]
  # Scrape targets for exporters on the Machines.
  - apiGroups: [""]
    resources: [services, endpoints]
    verbs: [get, create, update, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, create, update, delete]
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors]
    verbs: [get, create, update, delete]
  # The companion controllers' Deployment, which the ConfigMap of images owns.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [machine-api-operator-images]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps/finalizers]
    resourceNames: [machine-api-operator-images]
    verbs: [update]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [appuio-machine-api-controllers]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [machine-api-controllers]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-api-provider-cloudscale
  namespace: openshift-machine-api
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: machine-api-provider-cloudscale
subjects:
  - kind: ServiceAccount
    name: machine-api-provider-cloudscale
    namespace: openshift-machine-api
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machine-api-provider-cloudscale
rules:
  # Cordon, drain and remove the Node of a deleted Machine. Pods are evicted, never deleted.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get]
  # A NoExecute taint ignores disruption budgets, so template sync reads them first.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  # To see whether a load balancer belongs to a Service before a Machine joins its pool.
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [autoscaling.openshift.io]
    resources: [clusterautoscalers]
    verbs: [list]
  # The cluster's TLS profile and proxy, and its ID while no Machine has a Node.
  - apiGroups: [config.openshift.io]
    resources: [apiservers, proxies, infrastructures]
    resourceNames: [cluster]
    verbs: [get]
  # A rolling replacement waits while the cluster is upgraded.
  - apiGroups: [config.openshift.io]
    resources: [clusterversions]
    verbs: [list]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools]
    verbs: [list]
  # Check who asks for the metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machine-api-provider-cloudscale
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: machine-api-provider-cloudscale
subjects:
  - kind: ServiceAccount
    name: machine-api-provider-cloudscale
    namespace: openshift-machine-api
---
# Kubernetes' own Role for reading the CA that signs Prometheus' client certificate.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-api-provider-cloudscale
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
  - kind: ServiceAccount
    name: machine-api-provider-cloudscale
    namespace: openshift-machine-api
