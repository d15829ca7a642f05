# Three Rollouts that release together. `api` and `worker` take their steps side by side, and neither is promoted
# without the other. `frontend` starts once `api` is promoted. An abort of any of them stops the others.
#
#   kubectl apply -f examples/group.yaml
#   kubectl rollouts status --group shop
#   sed 's/1\.27/1.28/' examples/group.yaml | kubectl apply -f -
#   kubectl rollouts status --group shop --until approval
#   kubectl rollouts promote --group shop       # or: kubectl rollouts abort api
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: api
  annotations:
    outrider/group: shop
    # No member starts until all have the same value. A pipeline would write its commit here.
    outrider/group-version: release-1.27
spec:
  replicas: 2
  selector:
    matchLabels:
      app: api
  strategy:
    canary:
      steps:
        - setWeight: 50
        - pause: {}
  template:
    metadata:
      labels:
        app: api
    spec:
      containers:
        - name: app
          image: nginx:1.27-alpine
          readinessProbe:
            httpGet: { path: /, port: 80 }
          resources:
            requests: { cpu: 10m, memory: 16Mi }
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: worker
  annotations:
    outrider/group: shop
    outrider/group-version: release-1.27
spec:
  replicas: 2
  selector:
    matchLabels:
      app: worker
  strategy:
    canary:
      steps:
        - setWeight: 50
        - pause: { duration: 30s }
  template:
    metadata:
      labels:
        app: worker
    spec:
      containers:
        - name: app
          image: nginx:1.27-alpine
          readinessProbe:
            httpGet: { path: /, port: 80 }
          resources:
            requests: { cpu: 10m, memory: 16Mi }
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: frontend
  annotations:
    outrider/group: shop
    outrider/group-version: release-1.27
    outrider/after: api
spec:
  replicas: 2
  selector:
    matchLabels:
      app: frontend
  strategy:
    canary:
      steps:
        - setWeight: 50
        - pause: { duration: 30s }
  template:
    metadata:
      labels:
        app: frontend
    spec:
      containers:
        - name: app
          image: nginx:1.27-alpine
          readinessProbe:
            httpGet: { path: /, port: 80 }
          resources:
            requests: { cpu: 10m, memory: 16Mi }
