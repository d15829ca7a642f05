# A canary that is judged against stable, with no threshold to choose: it is aborted if it has more errors or more slow
# requests. It expects a histogram `http_request_duration_seconds` that carries the pods' hash label.
#
#   outrider plan -f examples/compare-canary.yaml --requests-per-second 100
#   kubectl apply -f examples/compare-canary.yaml
#   kubectl rollouts set image checkout app=nginx:1.28-alpine
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: no-worse-than-stable
spec:
  args:
    - name: address
      value: http://prometheus.monitoring:9090
  metrics:
    - name: errors
      interval: 1m
      count: 40
      provider:
        plugin:
          outrider/compare:
            prometheus:
              address: '{{args.address}}'
            badQuery: |
              sum(increase(http_request_duration_seconds_count{rollouts_pod_template_hash="$hash", code=~"5.."}[$window]))
              or vector(0)
            totalQuery: sum(increase(http_request_duration_seconds_count{rollouts_pod_template_hash="$hash"}[$window]))
            toleratedRatio: 1.5
    - name: slower-than-500ms
      interval: 1m
      count: 40
      provider:
        plugin:
          outrider/compare:
            prometheus:
              address: '{{args.address}}'
            badQuery: |
              sum(increase(http_request_duration_seconds_count{rollouts_pod_template_hash="$hash"}[$window]))
              - sum(increase(http_request_duration_seconds_bucket{rollouts_pod_template_hash="$hash", le="0.5"}[$window]))
            totalQuery: sum(increase(http_request_duration_seconds_count{rollouts_pod_template_hash="$hash"}[$window]))
            toleratedRatio: 2
            negligibleRate: 0.5%
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: checkout
spec:
  replicas: 4
  selector:
    matchLabels:
      app: checkout
  strategy:
    canary:
      steps:
        - setWeight: 25
        - analysis:
            templates:
              - templateName: no-worse-than-stable
        - setWeight: 50
        - pause: { duration: 5m }
  template:
    metadata:
      labels:
        app: checkout
    spec:
      containers:
        - name: app
          image: nginx:1.27-alpine
          readinessProbe:
            httpGet: { path: /, port: 80 }
