# Workers for a Temporal cluster that you already have. Push the image, set its name and the values below, and make the secret:
#
#   kubectl create secret generic dualring --from-literal=TEMPORAL_API_KEY=… --from-literal=ANTHROPIC_API_KEY=… --from-file=git-credentials
apiVersion: v1
kind: ConfigMap
metadata:
  name: dualring
data:
  config.yaml: |
    roles: {coder: claude}
    fleet:
      repositories: ["https://git.example.com/team/*"]
  gitconfig: |
    [credential]
    helper = store
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dualring-worker
spec:
  replicas: 3
  selector:
    matchLabels: {app: dualring-worker}
  template:
    metadata:
      labels: {app: dualring-worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      # A little over the worker's --drain, so that a turn in flight can finish.
      terminationGracePeriodSeconds: 3660
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: dualring:latest
          args: [--slots, "2", --config, /etc/dualring/config.yaml]
          env:
            - {name: TEMPORAL_ADDRESS, value: "temporal.example.com:7233"}
            - {name: TEMPORAL_NAMESPACE, value: default}
            - {name: DUALRING_HOME, value: /state}
            - {name: GIT_CONFIG_GLOBAL, value: /etc/dualring/gitconfig}
            - name: TEMPORAL_API_KEY
              valueFrom: {secretKeyRef: {name: dualring, key: TEMPORAL_API_KEY}}
            - name: ANTHROPIC_API_KEY
              valueFrom: {secretKeyRef: {name: dualring, key: ANTHROPIC_API_KEY}}
          ports:
            - {name: monitor, containerPort: 9090}
          livenessProbe: {httpGet: {path: /healthz, port: monitor}, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: monitor}, timeoutSeconds: 10}
          resources:
            requests: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: settings, mountPath: /etc/dualring}
            # The sandbox hides this path from agents.
            - {name: git, mountPath: /home/node/.git-credentials, subPath: git-credentials}
      volumes:
        # All that counts is on the git remote, so a worker needs no lasting disk.
        - {name: state, emptyDir: {}}
        - {name: settings, configMap: {name: dualring}}
        - {name: git, secret: {secretName: dualring, items: [{key: git-credentials, path: git-credentials}]}}
