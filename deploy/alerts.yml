# Prometheus alert rules for jvmsight serve. docs/metrics.md describes the metrics.
groups:
  - name: jvm
    rules:
      # This one covers every kind of finding, and has the finding's own severity.
      - alert: JVMFinding
        expr: jvmsight_finding{severity!="note"} == 1
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} has the finding {{ $labels.kind }}"
          description: The log of jvmsight serve has its cause in a sentence. jvmsight report /var/lib/jvmsight has the evidence, even when it is over.
      - alert: JVMStuckInPause
        expr: jvmsight_pause_ongoing_seconds > 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} has been stopped for {{ $value | humanizeDuration }}"
          description: Its threads are still waiting for a pause to end. jvmsight stat names the operation.
      - alert: JVMLongPauses
        expr: histogram_quantile(0.99, rate(jvmsight_pause_duration_seconds_bucket[5m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} pauses for over a second in {{ $labels.operation }}"
          description: jvmsight trace shows each pause and who asked for it.
      - alert: JVMSlowSafepoints
        expr: sum without (operation, gc) (rate(jvmsight_pause_sync_seconds_sum[5m])) > 0.02
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} spends {{ $value | humanizePercentage }} of its time waiting for threads to stop"
          description: jvmsight stat names the thread and method that arrive last.
      - alert: JVMGCOverhead
        expr: rate(jvmsight_gc_paused_seconds_total[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} is paused for GC {{ $value | humanizePercentage }} of the time"
          description: Look at the heap after GC, and at which thread pool allocates.
      - alert: JVMNonGCPauses
        expr: rate(jvmsight_pause_duration_seconds_sum{gc="false"}[5m]) > 0.02
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} is paused for {{ $labels.operation }} {{ $value | humanizePercentage }} of the time"
          description: These pauses are in no GC log. jvmsight stat names the thread that asks for them.
      - alert: JVMHeapNearLimit
        expr: jvmsight_heap_after_gc_bytes / jvmsight_heap_max_bytes > 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} has a heap that is {{ $value | humanizePercentage }} full after GC"
          description: jvmsight memory --heap shows what fills it.
      - alert: JVMHeapGrowth
        # What collections leave rises and falls, so this follows its low points.
        expr: |
          min_over_time(jvmsight_heap_after_gc_bytes[5m]) / jvmsight_heap_max_bytes > 0.5
          and predict_linear(jvmsight_heap_after_gc_bytes[1h], 4 * 3600) > jvmsight_heap_max_bytes
          and min_over_time(jvmsight_heap_after_gc_bytes[5m]) > 1.05 * min_over_time(jvmsight_heap_after_gc_bytes[1h])
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The heap of {{ $labels.service_name }} on {{ $labels.instance }} is {{ $value | humanizePercentage }} full after GC, and will be full within 4 hours"
          description: jvmsight memory --heap shows what holds it.
      - alert: JVMDirectMemory
        expr: min_over_time(jvmsight_direct_memory_used_bytes[5m]) / jvmsight_direct_memory_max_bytes > 0.9
        labels: {severity: warning}
        annotations:
          summary: "Direct buffers of {{ $labels.service_name }} on {{ $labels.instance }} stay at {{ $value | humanizePercentage }} of their limit"
          description: At the limit the JDK forces collections, and then throws OutOfMemoryError. jvmsight memory --heap shows what holds them.
      - alert: JVMMemoryLimit
        expr: jvmsight_memory_unreclaimable_bytes / jvmsight_memory_limit_bytes > 0.9
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The cgroup of {{ $labels.service_name }} on {{ $labels.instance }} holds {{ $value | humanizePercentage }} of its memory limit"
          description: The kernel cannot reclaim this memory, and kills a process at the limit. jvmsight stat names the part that grows.
      - alert: JVMDied
        expr: time() - jvmsight_last_death_timestamp_seconds < 600
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} died ({{ $labels.reason }})"
          description: It crashed, was killed, or exited with a status other than 0. jvmsight's log says how.
      - alert: JVMOutOfMemory
        # A series begins with its first error, which increase() misses.
        expr: |
          increase(jvmsight_out_of_memory_total[5m]) > 0
          or (max_over_time(jvmsight_out_of_memory_total[5m]) unless jvmsight_out_of_memory_total offset 5m)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} threw an OutOfMemoryError ({{ $labels.kind }})"
          description: The thread that got it may have died. For the heap, jvmsight memory --heap shows what fills it.
      - alert: JVMStopped
        expr: jvmsight_process_stopped == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} is kept from running by a {{ $labels.cause }}"
          description: None of its threads runs. jvmsight stat says how to resume it.
      - alert: JVMDeadlock
        expr: jvmsight_threads_deadlocked > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} has {{ $value }} deadlocked threads"
          description: Only a restart frees them. First save their stacks with jvmsight threads.
      - alert: JVMThreadPoolExhausted
        # A JVM that is short of CPU has queues too, and more threads would not help it.
        expr: |
          jvmsight_thread_pool_exhausted_seconds > 0
          unless ignoring (pool) sum without (role, pool) (rate(jvmsight_thread_cpu_seconds_total[5m])) / jvmsight_cpu_limit_cores > 0.75
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The workers of {{ $labels.pool }} in {{ $labels.service_name }} on {{ $labels.instance }} are waiting inside their tasks"
          description: New tasks wait too. jvmsight stat says what the workers wait for, and where.
      - alert: JVMLockContention
        expr: avg_over_time(jvmsight_threads{state="blocked"}[5m]) >= 4
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} threads of {{ $labels.service_name }} on {{ $labels.instance }} wait for locks, on average"
          description: jvmsight stat names the lock, its owner and the method that holds it.
      - alert: JVMAllocationStalls
        expr: |
          rate(jvmsight_stalled_seconds_total{kind!="pacing"}[5m]) > 0.01
          or rate(jvmsight_stalled_seconds_total{kind="pacing"}[5m]) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Threads of {{ $labels.service_name }} on {{ $labels.instance }} wait for the collector ({{ $labels.kind }})"
          description: No pause figure shows these waits. jvmsight stat names the thread and says what to do.
      - alert: JVMCodeCacheFull
        expr: max_over_time(jvmsight_code_cache_full[5m]) == 1
        labels: {severity: warning}
        annotations:
          summary: "The code cache of {{ $labels.service_name }} on {{ $labels.instance }} is full"
          description: New code stays interpreted. Raise -XX:ReservedCodeCacheSize.
      - alert: JVMThrottled
        expr: rate(jvmsight_cpu_throttled_seconds_total[5m]) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} is held back by its CPU quota {{ $value | humanizePercentage }} of the time"
          description: Raise the CPU limit, or find the pool that uses it up.
      - alert: JVMCPUStarved
        expr: |
          sum without (role, pool) (rate(jvmsight_thread_wait_seconds_total[5m]))
            > clamp_min(sum without (role, pool) (rate(jvmsight_thread_cpu_seconds_total[5m])), 0.5)
          unless rate(jvmsight_cpu_throttled_seconds_total[5m]) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} waits for a CPU longer than it runs"
          description: No quota is the cause. It has more busy threads than CPUs, or other processes take them.
      - alert: JVMHotThread
        expr: avg_over_time(jvmsight_thread_busiest_load_ratio{role="application"}[5m]) > 0.8
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} has a thread that uses {{ $value | humanizePercentage }} of a core"
          description: The pool label says where. jvmsight stat --threads names the thread.
      - alert: JVMThreadChurn
        expr: rate(jvmsight_threads_started_total[5m]) > 50
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} starts {{ $value | humanize }} threads a second"
          description: jvmsight stat names their pool.
  - name: jvmsight
    rules:
      - alert: JvmsightDown
        expr: up{job="jvmsight"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "jvmsight on {{ $labels.instance }} cannot be scraped"
          description: No alert about that host's JVMs can fire.
      - alert: JvmsightCannotSeePauses
        expr: jvmsight_capability_unavailable{capability="pauses"} == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "jvmsight cannot see each pause of {{ $labels.service_name }} on {{ $labels.instance }}"
          description: jvmsight ps says why.
      - alert: JvmsightLosesEvents
        expr: rate(jvmsight_lost_events_total[5m]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "jvmsight drops events of {{ $labels.service_name }} on {{ $labels.instance }}"
          description: Histograms miss those events; the totals stay exact. Check that jvmsight gets enough CPU.
      - alert: JvmsightPushFailing
        expr: rate(jvmsight_otlp_requests_total{result="failed"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The OTLP receiver does not accept what jvmsight on {{ $labels.instance }} pushes"
          description: jvmsight's log has the error.
