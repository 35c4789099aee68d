# Example alerts. Name this file under rule_files in prometheus.yml, and scrape
# every coordd and coord-agent as docs/monitoring.md shows.
#
# All coordinators report the same cluster, hence the max. With several clusters
# in one Prometheus, add the label that tells them apart to each "by".
groups:
  - name: rankcoord-control-plane
    rules:
      - alert: RankcoordNoLeader
        expr: max(rankcoord_leader) == 0 or absent(rankcoord_leader)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No coordinator leads
          description: Workers keep running, but no job forms and no lost node is replaced. Check coordd and etcd.

      # The survivors count it, so this holds where a dead coordinator's target disappears too.
      - alert: RankcoordCoordinatorMissing
        expr: max(max_over_time(rankcoord_coordinators[1w])) - max(rankcoord_coordinators) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} coordinators are missing"
          description: Three outlast the loss of one, but not of a second. If one was removed on purpose, silence this for a week.

      - alert: RankcoordStoreUnreachable
        expr: rankcoord_store_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach etcd"
          description: It answers 503 until it can. Its log says why.

      - alert: RankcoordAgentUnregistered
        expr: rankcoord_agent_registered == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The agent at {{ $labels.instance }} is not registered"
          description: It answers for the jobs that it holds, but gets no new ranks. Its log says why.

      # increase() alone would miss an error from before a server's first scrape.
      - alert: RankcoordInternalErrors
        expr: |
          count by (instance) (
            increase(rankcoord_http_requests_total{status="500"}[10m]) > 0
            or rankcoord_http_requests_total{status="500"} > 0
              unless last_over_time(rankcoord_http_requests_total{status="500"}[1h] offset 10m)
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} answers with internal errors"
          description: Its log has the cause of each, under "request failed".

  - name: rankcoord-jobs
    rules:
      - alert: RankcoordJobFailed
        expr: max by (job_name) (rankcoord_job_state{state="failed"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_name }} has failed"
          description: "`coordctl status {{ $labels.job_name }}` says why. Deleting the job ends this alert."

      - alert: RankcoordJobDegraded
        expr: max by (job_name) (rankcoord_job_state{state="degraded"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_name }} has lost a node that cannot be replaced"
          description: "`coordctl status {{ $labels.job_name }}` says which. Repair it, or add another."

      - alert: RankcoordJobWaiting
        expr: max by (job_name) (rankcoord_job_state{state="waiting"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} has been waiting for half an hour"
          description: "`coordctl status {{ $labels.job_name }}` says for what."

      - alert: RankcoordRanksNotFetched
        expr: max by (job_name) (rankcoord_job_unfetched_ranks) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} ranks of job {{ $labels.job_name }} have not fetched their assignment"
          description: "The others hang until they do. `coordctl status {{ $labels.job_name }}` names them."

      - alert: RankcoordJobRestartingOften
        expr: max by (job_name) (increase(rankcoord_job_restarts_total[30m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "The workers of job {{ $labels.job_name }} keep failing"
          description: "`coordctl events {{ $labels.job_name }}` lists the failures."

      - alert: RankcoordJobStalled
        expr: max by (job_name) (rankcoord_job_stalled) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No rank of job {{ $labels.job_name }} advances"
          description: "`coordctl status {{ $labels.job_name }}` names the rank that holds it up, and its line of code."

      # A rank that is busy, as in a save, is no culprit at first. But it may be in an endless loop.
      - alert: RankcoordJobWaitingOnBusyRank
        expr: max by (job_name) (rankcoord_job_stall_seconds) > 1800 unless max by (job_name) (rankcoord_job_stalled) == 1
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} has waited for a busy rank for {{ $value | humanizeDuration }}"
          description: "`coordctl stacks {{ $labels.job_name }}` shows what it is doing."

      - alert: RankcoordSlowRanks
        expr: max by (job_name) (rankcoord_job_slow_ranks) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} ranks slow job {{ $labels.job_name }} down"
          description: "`coordctl status {{ $labels.job_name }}` names them and their nodes."

  - name: rankcoord-nodes
    rules:
      # Whoever has drained a node knows of it already, so both of these leave it out.
      - alert: RankcoordNodesNotReady
        expr: max by (state) (rankcoord_nodes_undrained{state!="ready"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes are {{ $labels.state }}"
          description: "`coordctl nodes` names them and says why."

      - alert: RankcoordDevicesFailed
        expr: max(rankcoord_devices_undrained{health="failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} devices have a fault on record"
          description: "`coordctl nodes` names them. After the repair, `coordctl undrain NODE` clears the fault."
