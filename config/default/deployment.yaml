apiVersion: apps/v1
kind: Deployment
metadata:
  name: machine-api-provider-cloudscale
  namespace: openshift-machine-api
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: machine-api-provider-cloudscale
  template:
    metadata:
      labels:
        app.kubernetes.io/name: machine-api-provider-cloudscale
      annotations:
        kubectl.kubernetes.io/default-container: manager
        openshift.io/required-scc: restricted-v2
        target.workload.openshift.io/management: '{"effect": "PreferredDuringScheduling"}'
    spec:
      serviceAccountName: machine-api-provider-cloudscale
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 30
      # The provider must not depend on the workers that it makes.
      nodeSelector:
        node-role.kubernetes.io/master: ""
      tolerations:
        - key: node-role.kubernetes.io/master
          operator: Exists
          effect: NoSchedule
        - key: node-role.kubernetes.io/control-plane
          operator: Exists
          effect: NoSchedule
        - key: CriticalAddonsOnly
          operator: Exists
        - key: node.kubernetes.io/not-ready
          operator: Exists
          effect: NoExecute
          tolerationSeconds: 120
        - key: node.kubernetes.io/unreachable
          operator: Exists
          effect: NoExecute
          tolerationSeconds: 120
      # Unlike anti-affinity, this still schedules both replicas where there is only one node.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: machine-api-provider-cloudscale
      # No user ID: OpenShift assigns one from the namespace's range.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: ghcr.io/mapi-cloudscale/machine-api-provider-cloudscale:latest
          imagePullPolicy: IfNotPresent
          command: [machine-api-provider-cloudscale]
          args:
            - -target=manager
            - -namespace=openshift-machine-api
            - -leader-elect=true
            - -health-probe-bind-address=:8081
            - -metrics-bind-address=:8440
            - -metrics-secure
            - -metrics-cert-dir=/etc/tls/private
            - -webhook-bind-address=:9443
            - -webhook-cert-dir=/etc/tls/webhook
            - -cluster-proxy
            - -zap-devel=false
          env:
            # Adds the cluster's trust bundle to the image's CA roots.
            - name: SSL_CERT_DIR
              value: /etc/pki/cluster
          ports:
            - name: metrics
              containerPort: 8440
            - name: probes
              containerPort: 8081
            - name: webhook
              containerPort: 9443
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            initialDelaySeconds: 15
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 10
            timeoutSeconds: 5
          # No CPU limit: throttling could cost the leader its Lease.
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: metrics-certificate
              mountPath: /etc/tls/private
              readOnly: true
            - name: webhook-certificate
              mountPath: /etc/tls/webhook
              readOnly: true
            - name: trust-bundle
              mountPath: /etc/pki/cluster
              readOnly: true
        - name: machine-api-controllers-manager
          image: ghcr.io/mapi-cloudscale/machine-api-provider-cloudscale:latest
          imagePullPolicy: IfNotPresent
          command: [machine-api-provider-cloudscale]
          args:
            - -target=machine-api-controllers-manager
            - -namespace=openshift-machine-api
            - -leader-elect=true
            - -health-probe-bind-address=:8083
            - -metrics-bind-address=:8442
            - -metrics-secure
            - -metrics-cert-dir=/etc/tls/private
            - -zap-devel=false
          ports:
            - name: mac-metrics
              containerPort: 8442
            - name: mac-probes
              containerPort: 8083
          livenessProbe:
            httpGet:
              path: /healthz
              port: mac-probes
            initialDelaySeconds: 15
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: mac-probes
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: metrics-certificate
              mountPath: /etc/tls/private
              readOnly: true
      # All optional, so that the pod starts before the operators that fill them have run.
      volumes:
        - name: metrics-certificate
          secret:
            secretName: machine-api-provider-cloudscale-tls
            optional: true
        - name: webhook-certificate
          secret:
            secretName: machine-api-provider-cloudscale-webhook-tls
            optional: true
        - name: trust-bundle
          configMap:
            name: mao-trusted-ca
            optional: true
