# A migration as a Job. Each try carries on where the last one stopped, on any node and with no volume,
# and a try after the cut-over does nothing.
#
#   esctl migrate plan orders --no-nest --shards 12 --to orders-12 --out plan.yaml
#   kubectl create configmap esctl-plan --from-file=plan.yaml
#   kubectl create secret generic esctl-connection --from-literal=ESCTL_URL=… --from-literal=ESCTL_API_KEY=…
#   kubectl apply -f job.yaml
#
# For a target on another cluster, add ESCTL_TO_URL and ESCTL_TO_API_KEY to the secret, and give the cut-over
# an --after-swap command that moves your applications. Until one does, the source refuses their writes.
#
# Delete the Job before you roll back, or a later try would cut over again.
apiVersion: batch/v1
kind: Job
metadata:
  name: esctl-migration
spec:
  backoffLimit: 6
  template:
    spec:
      restartPolicy: Never
      # On SIGTERM, esctl lifts its write block before it exits.
      terminationGracePeriodSeconds: 60
      containers:
        - name: esctl
          image: esctl # yours: the binary, a shell and CA certificates
          command:
            - sh
            - -c
            # The shell is process 1, so it must pass SIGTERM on, and wait.
            - |
              trap 'trap "" TERM; kill 0; wait; exit 143' TERM
              esctl migrate run "$PLAN" & wait $! || exit
              esctl migrate cutover "$PLAN" --yes & wait $!
          env:
            - name: PLAN
              value: /plan/plan.yaml
          envFrom:
            - secretRef:
                name: esctl-connection
          volumeMounts:
            - name: plan
              mountPath: /plan
            - name: cache
              mountPath: /tmp
      volumes:
        - name: plan
          configMap:
            name: esctl-plan
        - name: cache
          emptyDir: {}
