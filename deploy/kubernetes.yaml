# One proxy, whose state outlasts its pod. Put your own upstreams, routes and
# image here, and any keys in a Secret called stagger.
#
# Pods share a limit only through Redis, and a running pod does not see a changed
# Secret. So scale up in this order, or a new pod would spend the limit again:
#
#  1. Put STAGGER_STORE in the Secret, and "replicas: 3" in proxy.yaml.
#  2. Restart the one pod, which carries its count from the volume to Redis:
#       kubectl rollout restart statefulset/stagger
#       kubectl rollout status statefulset/stagger
#  3. Once its /metrics has "stagger_store_up 1", raise spec.replicas to 3.

apiVersion: v1
kind: ConfigMap
metadata:
  name: stagger
data:
  proxy.yaml: |
    listen: ":8080"
    admin: ":9090"
    upstreams:
      api:
        url: https://api.example.com
        limit: 50/s,100000/d
    routes:
      - path: /
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: stagger
spec:
  serviceName: stagger
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: stagger
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stagger
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: stagger
          image: registry.example.com/stagger:latest
          args: [proxy, --config, /etc/stagger/proxy.yaml, --state, /var/lib/stagger]
          envFrom:
            - secretRef:
                name: stagger
                optional: true
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          lifecycle:
            # The Service needs a moment to stop sending requests. Kubernetes 1.30 or later.
            preStop:
              sleep: {seconds: 5}
          resources:
            # Twice the default cache_size, plus 100 MB.
            requests: {cpu: 100m, memory: 640Mi}
            limits: {memory: 640Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/stagger, readOnly: true}
            - {name: state, mountPath: /var/lib/stagger}
      volumes:
        - name: config
          configMap:
            name: stagger
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 2Gi
---
apiVersion: v1
kind: Service
metadata:
  name: stagger
spec:
  selector:
    app.kubernetes.io/name: stagger
  ports:
    - {name: http, port: 80, targetPort: http}
