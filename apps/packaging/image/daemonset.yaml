# rdmascope on every node: an engine that polls the NICs, and an exporter that serves its rings to Prometheus.
# Neither is root, is privileged or has a capability. Each comment says what a permission buys.
#
# Set the two images and the device plugin's resource. The namespace must allow hostNetwork and hostPath:
#   kubectl label namespace NAMESPACE pod-security.kubernetes.io/enforce=privileged
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdmascope
  labels: {app.kubernetes.io/name: rdmascope}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: rdmascope}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rdmascope}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "14791"}
    spec:
      # On a node without the device plugin's resource the pod stays Pending, so select the RDMA nodes here.
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

      # Buys the ethtool source (pause frames, FEC) and the sysfs source (link errors), and gives captures the node's
      # name. The container's own /sys then shows all that is needed, so the host's is not mounted.
      # Without it, devx and netlink remain.
      hostNetwork: true

      # Set it to true for `rdmascope who` and `run --owners`: it buys the process and the pod behind each QP.
      # Without it, their packets are counted as those of "(hidden)".
      hostPID: false

      # rdmascope never talks to the API server.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}

      containers:
        - name: engine
          image: localhost/rdmascope:@VERSION@
          args: [run, --ring, /run/rdmascope, --wait-for-devices, --no-telemetry]
          # The fwctl source reads pause frames as fast as the other counters. The nodes in /dev/fwctl are root's alone,
          # and only a privileged container has them. For that source, replace these lines with:
          #   securityContext: {privileged: true, runAsNonRoot: false, runAsUser: 0, readOnlyRootFilesystem: true}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            # There is no CPU limit, since a throttled poller misses samples. The rings count as the engine's memory.
            limits:
              memory: 512Mi
              # Buys the devx source: a ConnectX's congestion and traffic in one fast sample, and its DCQCN settings.
              # Use the name under which your RDMA shared device plugin offers the physical functions.
              # Without it, the same counters come more slowly from netlink and sysfs.
              # A hostPath of /dev/infiniband cannot replace it, because the device cgroup forbids the nodes.
              # With no plugin, replace the securityContext above with:
              #   securityContext: {privileged: true, readOnlyRootFilesystem: true}
              rdma/rdma_shared_device_a: 1
          volumeMounts:
            - {name: rings, mountPath: /run}
            # Buys the host's rdma-core, which devx needs, together with the C library that it was built for.
            # Remove it on a host whose glibc is older than 2.34, or that has none. Only devx and mad are lost.
            - {name: host-usr, mountPath: /usr, readOnly: true}

        # It faces the network, so it has no device and no file of the host, and cannot write to the rings.
        - name: exporter
          image: localhost/rdmascope:@VERSION@
          # There is no TLS or authentication, and with hostNetwork the port is the node's. For IPv6, use "[::]:14791".
          args: [serve, --ring, /run/rdmascope, --listen, "0.0.0.0:14791"]
          ports:
            - {name: metrics, containerPort: 14791}
          # /healthz passes while samples arrive. A restart would not bring them back, so liveness does not use it.
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: rings, mountPath: /run, readOnly: true}

      volumes:
        # The rings shrink to fit. They outlast a restart of the engine, and other pods cannot see them.
        - name: rings
          emptyDir: {medium: Memory, sizeLimit: 256Mi}
        - name: host-usr
          hostPath: {path: /usr, type: Directory}
