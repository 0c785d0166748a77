apiVersion: apps/v1
kind: Deployment
metadata:
  name: followspot-valkey
spec:
  replicas: 1
  # Two at once would each take some of the replicas.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: followspot-valkey}
  template:
    metadata:
      labels: {app: followspot-valkey}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: valkey
          image: valkey/valkey
          command: [valkey-server, /etc/valkey/valkey.conf]
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: valkey}
            periodSeconds: 1
          resources:
            requests: {cpu: 250m, memory: 1Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/valkey}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - {name: config, configMap: {name: followspot-valkey}}
---
apiVersion: v1
kind: Service
metadata:
  name: followspot-valkey
spec:
  selector: {app: followspot-valkey}
  ports:
    - {name: valkey, port: 6379}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: followspot-valkey
spec:
  podSelector:
    matchLabels: {app: followspot-valkey}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: followspot}
      ports:
        - port: 6379
