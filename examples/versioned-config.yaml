# A Rollout whose ConfigMap is released like its code: an edit gets a canary, and an abort brings back the old content.
#
#   kubectl apply -f examples/versioned-config.yaml
#   kubectl rollouts status greeter
#   kubectl patch configmap greeter-page -p '{"data":{"index.html":"good evening"}}'
#   kubectl rollouts get rollout greeter --watch
#   kubectl rollouts promote greeter        # or: kubectl rollouts abort greeter
#   kubectl rollouts history greeter
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter-page
data:
  index.html: good morning
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: greeter
  annotations:
    outrider/config: versioned
spec:
  replicas: 4
  selector:
    matchLabels:
      app: greeter
  strategy:
    canary:
      steps:
        - setWeight: 25
        - pause: {} # until you promote
  template:
    metadata:
      labels:
        app: greeter
    spec:
      containers:
        - name: app
          image: busybox:1.37
          command: [httpd, -f, -p, '8080', -h, /page]
          readinessProbe:
            httpGet: { path: /, port: 8080 }
          resources:
            requests: { cpu: 10m, memory: 8Mi }
          volumeMounts:
            - name: page
              mountPath: /page
      volumes:
        - name: page
          configMap:
            name: greeter-page
