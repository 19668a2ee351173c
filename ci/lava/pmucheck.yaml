metadata:
  format: Lava-Test Test Definition 1.0
  name: pmucheck
  description: Checks the perf_event core and the PMU drivers of the running kernel.
  scope:
    - functional

params:
  # Where the job put it.
  PMUCHECK: /opt/pmucheck/pmucheck
  # For "pmucheck check", split at spaces.
  OPTIONS: --system-wide

run:
  steps:
    - sh ci/lava/run.sh "$PMUCHECK" "$OPTIONS"
