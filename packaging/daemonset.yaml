# Runs `evalsnoop serve` on every node. docs/install.md says how to apply it, and how it was tested:
# under a container runtime, and on no cluster.
apiVersion: v1
kind: Namespace
metadata:
  name: evalsnoop
  labels:
    # The lower levels allow neither hostPID nor these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: evalsnoop
  namespace: evalsnoop
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: evalsnoop}
  template:
    metadata:
      labels: {app.kubernetes.io/name: evalsnoop}
    spec:
      # Shows the node's processes. Their files, and the names of pods, are read through /proc.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      # An image is for one processor. Write arm64 here for that of `make image ARCH=arm64`.
      nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: amd64}
      containers:
        - name: evalsnoop
          image: evalsnoop:0.2.0 # put the name that you pushed it under here
          args: [serve, --listen, ":9464", --token-file, /etc/evalsnoop/token]
          ports:
            - {name: http, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 20m, memory: 256Mi} # BPF maps count as the pod's memory
            limits: {memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - SYS_ADMIN # loads BPF programs, and attaches uprobes
                - SYS_PTRACE # looks into the processes of other users
                - DAC_OVERRIDE # opens their /proc/PID/mem, to arm the probes
            seccompProfile: {type: RuntimeDefault}
            # The default profile hides the node's own processes, and so the node's files.
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: token, mountPath: /etc/evalsnoop, readOnly: true}
      volumes:
        - name: token
          secret: {secretName: evalsnoop-token}
