# The Rollout of docs/tutorial.md, with its traffic split by ingress-nginx.
apiVersion: v1
kind: Service
metadata:
  name: web-stable
spec:
  selector: { app: web }
  ports: [{ port: 80, targetPort: 8080 }]
---
apiVersion: v1
kind: Service
metadata:
  name: web-canary
spec:
  selector: { app: web }
  ports: [{ port: 80, targetPort: 8080 }]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
spec:
  ingressClassName: nginx
  rules:
    - host: web.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: web-stable, port: { number: 80 } }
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
          image: web:v2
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
        - pause: {}
