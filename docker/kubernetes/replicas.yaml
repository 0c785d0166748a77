apiVersion: apps/v1
kind: Deployment
metadata:
  name: followspot
spec:
  replicas: 3
  selector:
    matchLabels: {app: followspot}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: followspot}
    spec:
      # Or the Service named followspot would set FOLLOWSPOT_PORT to an address.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: followspot
          image: followspot
          imagePullPolicy: IfNotPresent
          env:
            - name: FOLLOWSPOT_API_KEY
              valueFrom:
                secretKeyRef: {name: followspot, key: api-key}
            - {name: FOLLOWSPOT_VALKEY_URL, value: "redis://followspot-valkey:6379"}
            - {name: FOLLOWSPOT_THREADS, value: "2"}
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
# Headless: its name resolves to each replica, and HAProxy checks their readiness itself.
apiVersion: v1
kind: Service
metadata:
  name: followspot-replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: followspot}
  ports:
    - {name: http, port: 8000}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: followspot
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: followspot}
