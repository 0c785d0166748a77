apiVersion: apps/v1
kind: Deployment
metadata:
  name: followspot-haproxy
spec:
  replicas: 2
  selector:
    matchLabels: {app: followspot-haproxy}
  template:
    metadata:
      labels: {app: followspot-haproxy}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 99, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: haproxy
          image: haproxy
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            # In full, because HAProxy uses no search domains.
            - {name: REPLICA_NAME, value: "followspot-replicas.$(NAMESPACE).svc.cluster.local"}
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
          volumeMounts:
            - {name: config, mountPath: /usr/local/etc/haproxy}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - {name: config, configMap: {name: followspot-haproxy}}
---
apiVersion: v1
kind: Service
metadata:
  name: followspot
spec:
  selector: {app: followspot-haproxy}
  ports:
    - {name: http, port: 8000}
