# OpenShift's objects that the runbooks name.
apiVersion: v1
kind: List
items:
  - {apiVersion: config.openshift.io/v1, kind: Proxy, metadata: {name: cluster}, spec: {}}
  - {apiVersion: config.openshift.io/v1, kind: ClusterVersion, metadata: {name: version}}
  - {apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: monitoring}}
  - {apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: service-ca}}
  - {apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: kube-apiserver}}
  - {apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: etcd}}
  - {apiVersion: autoscaling.openshift.io/v1, kind: ClusterAutoscaler, metadata: {name: default}, spec: {}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-monitoring}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-ingress}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-config-managed}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-cluster-machine-approver}}
