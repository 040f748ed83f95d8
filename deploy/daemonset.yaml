apiVersion: v1
kind: Namespace
metadata:
  name: jvmsight
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jvmsight
  namespace: jvmsight
  labels:
    app.kubernetes.io/name: jvmsight
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: jvmsight
  template:
    metadata:
      labels:
        app.kubernetes.io/name: jvmsight
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "10779"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: jvmsight
          # What `make image` builds. Push it to your registry and name it here.
          image: localhost/jvmsight:latest
          imagePullPolicy: IfNotPresent
          args: [serve, --listen, ":10779", --history, /var/lib/jvmsight, --history-size, 256MB]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: OTEL_RESOURCE_ATTRIBUTES
              value: host.name=$(NODE_NAME),k8s.node.name=$(NODE_NAME)
            # To push as well, set OTEL_EXPORTER_OTLP_ENDPOINT.
          ports:
            - name: metrics
              containerPort: 10779
          # Not /healthz, which --web-config puts behind TLS and a password.
          readinessProbe:
            tcpSocket:
              port: metrics
          securityContext:
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: history
              mountPath: /var/lib/jvmsight
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 512Mi
      volumes:
        # On the node, so that the history outlives the pod. It is not the systemd unit's directory.
        - name: history
          hostPath:
            path: /var/lib/jvmsight-daemonset
            type: DirectoryOrCreate
