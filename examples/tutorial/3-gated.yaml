# The Rollout of docs/tutorial.md, with a smoke test as a gate. It needs the Services and the Ingress of 2-routed.yaml.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: smoke-test
spec:
  args:
    - name: image
  metrics:
    - name: smoke-test
      provider:
        job:
          spec:
            backoffLimit: 0
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: tests
                    image: '{{args.image}}-tests'
                    args: ['http://web-canary']
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
  annotations:
    outrider/drain-seconds: '1' # No proxy runs in the tutorial. With a real one, keep the default of 5 or raise it.
spec:
  replicas: 4
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: app
          image: web:v4
          readinessProbe:
            httpGet: { path: /, port: 8080 }
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        nginx:
          stableIngress: web
      steps:
        - setWeight: 5
        - analysis:
            templates:
              - templateName: smoke-test
            args:
              - name: image
                valueFrom:
                  fieldRef: { fieldPath: 'spec.template.spec.containers[0].image' }
        - setWeight: 50
        - pause: {}
