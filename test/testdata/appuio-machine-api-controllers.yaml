# The companion controllers as APPUiO's provider v0.4.0 runs them, without the fields that Kubernetes defaults.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: appuio-machine-api-controllers
  labels: &labels {api: clusterapi, k8s-app: controller}
spec:
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
      annotations:
        target.workload.openshift.io/management: '{"effect": "PreferredDuringScheduling"}'
    spec:
      serviceAccountName: machine-api-controllers
      priorityClassName: system-node-critical
      nodeSelector: {node-role.kubernetes.io/master: ""}
      tolerations:
        - {key: node-role.kubernetes.io/master, effect: NoSchedule}
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
      containers:
        - name: machineset-controller
          image: &controllers example.net/machine-api-operator
          imagePullPolicy: IfNotPresent
          command: [/machineset-controller]
          args: &args [--logtostderr=true, --v=3, --leader-elect=true, --leader-elect-lease-duration=120s, --namespace=openshift-machine-api]
          resources: &resources {requests: {cpu: 10m, memory: 20Mi}}
          ports: [{name: webhook-server, containerPort: 8443}, {name: healthz, containerPort: 9441}]
          livenessProbe: &liveness {httpGet: {path: /readyz, port: healthz}, periodSeconds: 10}
          readinessProbe: &readiness {httpGet: {path: /healthz, port: healthz}, periodSeconds: 10}
          volumeMounts: [{name: machineset-webhook-cert, mountPath: /etc/machine-api-operator/tls, readOnly: true}]
        - name: nodelink-controller
          image: *controllers
          imagePullPolicy: IfNotPresent
          command: [/nodelink-controller]
          args: *args
          resources: *resources
        - name: machine-healthcheck-controller
          image: *controllers
          imagePullPolicy: IfNotPresent
          command: [/machine-healthcheck]
          args: *args
          resources: *resources
          ports: [{name: healthz, containerPort: 9442}]
          livenessProbe: *liveness
          readinessProbe: *readiness
        - name: kube-rbac-proxy-machineset-mtrc
          image: &proxy example.net/kube-rbac-proxy
          imagePullPolicy: IfNotPresent
          args:
            - --secure-listen-address=0.0.0.0:8442
            - --upstream=http://localhost:8082
            - &config --config-file=/etc/kube-rbac-proxy/config-file.yaml
            - &certificate --tls-cert-file=/etc/tls/private/tls.crt
            - &key --tls-private-key-file=/etc/tls/private/tls.key
            - &suites --tls-cipher-suites=TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305
            - --logtostderr=true
            - --v=3
          resources: *resources
          ports: [{name: machineset-mtrc, containerPort: 8442}]
          volumeMounts: &mounts
            - {name: config, mountPath: /etc/kube-rbac-proxy}
            - {name: machine-api-controllers-tls, mountPath: /etc/tls/private}
        - name: kube-rbac-proxy-mhc-mtrc
          image: *proxy
          imagePullPolicy: IfNotPresent
          args: ["--secure-listen-address=0.0.0.0:8444", "--upstream=http://localhost:8083", *config, *certificate, *key, *suites, --logtostderr=true, --v=3]
          resources: *resources
          ports: [{name: mhc-mtrc, containerPort: 8444}]
          volumeMounts: *mounts
      volumes:
        - name: machineset-webhook-cert
          secret:
            secretName: machine-api-operator-webhook-cert
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        - {name: config, configMap: {name: kube-rbac-proxy}}
        - {name: machine-api-controllers-tls, secret: {secretName: machine-api-controllers-tls}}
