# Replace the image with your own build of the Dockerfile.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: torchserve-node
spec:
  # No pod goes before its successor is ready.
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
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
      # The preStop wait, start's 25 s for clients to finish, and time to stop.
      terminationGracePeriodSeconds: 45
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
          # The Service takes a moment to learn that this pod is going.
          lifecycle:
            preStop:
              exec: { command: [sleep, '5'] }
          startupProbe:
            exec: { command: [node, /opt/torchserve-node/dist/torchserve-node.js, ready] }
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            exec: { command: [node, /opt/torchserve-node/dist/torchserve-node.js, ready] }
            timeoutSeconds: 5
            periodSeconds: 5
          # The frontend replaces its own workers. Unlike /ping, this needs no token.
          livenessProbe:
            httpGet: { path: /metrics, port: metrics }
            timeoutSeconds: 5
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
