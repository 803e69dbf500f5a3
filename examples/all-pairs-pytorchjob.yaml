# Accepts 64 Kubernetes nodes of 8 ports each, with Kubeflow's training operator. It has not been
# run on a cluster. Set the image, which needs rocescope and torchrun, and your RDMA resource's name.
#
#   kubectl create secret generic rocescope --from-literal token="$(head -c 24 /dev/urandom | base64)"
#   kubectl apply -f all-pairs-pytorchjob.yaml
#   kubectl logs -f all-pairs-master-0
#
# The folder is left in /var/tmp/rocescope on the master's node.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: all-pairs
spec:
  nprocPerNode: "8"
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template: &pod
        spec:
          # So that each port has its address, and the report has the nodes' own names.
          hostNetwork: true
          dnsPolicy: ClusterFirstWithHostNet
          containers:
            - name: pytorch
              image: YOUR-IMAGE
              command: [torchrun, --no-python, rocescope, fleet, --pattern, all-pairs, -d, all]
              workingDir: /results
              env:
                - name: ROCESCOPE_TOKEN
                  valueFrom:
                    secretKeyRef: { name: rocescope, key: token }
              securityContext:
                capabilities:
                  add: [IPC_LOCK]
              resources:
                limits:
                  cpu: 32
                  rdma/hca: 1
              volumeMounts:
                - { name: results, mountPath: /results }
          volumes:
            - name: results
              hostPath: { path: /var/tmp/rocescope, type: DirectoryOrCreate }
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels: { training.kubeflow.org/job-name: all-pairs }
    Worker:
      replicas: 63
      restartPolicy: Never
      template: *pod
