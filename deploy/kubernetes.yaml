# Replace the image with your own build of the Dockerfile.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: torchserve-node
spec:
  selector:
    matchLabels:
      app: torchserve-node
  template:
    metadata:
      labels:
        app: torchserve-node
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '8082'
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
      containers:
        - name: server
          image: torchserve-node:0.1.0
          # Each pod would make tokens of its own, so authorize in front of the Service.
          args: [--models, all, --disable-token-auth]
          ports:
            - { name: inference, containerPort: 8080 }
            - { name: metrics, containerPort: 8082 }
          # The worker takes its thread count from the CPU limit.
          resources:
            requests: { cpu: '2', memory: 1Gi }
            limits: { cpu: '2', memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          startupProbe:
            httpGet: { path: /ping, port: inference }
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: { path: /ping, port: inference }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /ping, port: inference }
            periodSeconds: 15
            failureThreshold: 4
---
apiVersion: v1
kind: Service
metadata:
  name: torchserve-node
spec:
  selector:
    app: torchserve-node
  ports:
    - { name: http, port: 80, targetPort: inference }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: torchserve-node
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: torchserve-node }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
