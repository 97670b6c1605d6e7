# Serves POST /v1/models/digits:predict. Replace the image with your own build of the Dockerfile.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: digits
spec:
  predictor:
    minReplicas: 1
    maxReplicas: 10
    # start gives clients 25 s to finish.
    terminationGracePeriodSeconds: 45
    containers:
      - name: kserve-container
        image: torchserve-node:0.1.0
        args: [--models, all, --disable-token-auth]
        env:
          - { name: TS_SERVICE_ENVELOPE, value: kserve }
        ports:
          - { containerPort: 8080, protocol: TCP }
        resources:
          requests: { cpu: '2', memory: 1Gi }
          limits: { cpu: '2', memory: 2Gi }
        readinessProbe:
          exec: { command: [node, /opt/torchserve-node/dist/torchserve-node.js, ready] }
          periodSeconds: 5
          timeoutSeconds: 5
