# Example Prometheus rules for `segments metrics`, run every five minutes on each broker.
# The thresholds suit topics that keep days. Exclude topics that keep less than the warning time.
groups:
  - name: kafka-segments
    rules:
      # A broker judges a group only where it holds both the commit and the partition.
      # The second half of each rule joins across brokers, and needs --by-partition.
      - alert: KafkaGroupLostData
        expr: |
          max by (cluster_id, group, topic) (kafka_segments_group_lost_offsets > 0)
          or
          max by (cluster_id, group, topic) (
            max by (cluster_id, topic, partition) (kafka_segments_log_start_offset)
            - on (cluster_id, topic, partition) group_right
            max by (cluster_id, group, topic, partition) (kafka_segments_group_committed_offset)
            > 0
          )
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.group }} has lost at least {{ $value }} offsets of {{ $labels.topic }}"

      - alert: KafkaGroupAboutToLoseData
        expr: |
          min by (cluster_id, group, topic) (kafka_segments_group_loss_timestamp_seconds) - time() < 6 * 3600
          or
          min by (cluster_id, group, topic) (
            min by (cluster_id, topic, partition) (kafka_segments_next_deletion_timestamp_seconds{basis="schedule"})
            + on (cluster_id, topic, partition) group_right
            0 * (
              max by (cluster_id, group, topic, partition) (kafka_segments_group_committed_offset)
              < on (cluster_id, topic, partition) group_left
              min by (cluster_id, topic, partition) (kafka_segments_next_log_start_offset)
            )
          ) - time() < 6 * 3600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.group }} loses unread data in {{ $labels.topic }} within 6h"

      - alert: KafkaGroupsUnseen
        expr: |
          max by (cluster_id) (kafka_segments_offsets_partitions)
          - (
            count by (cluster_id) (max by (cluster_id, partition) (kafka_segments_offsets_partition_seen))
            or max by (cluster_id) (0 * kafka_segments_offsets_partitions)
          ) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "No scan reads {{ $value }} of the offsets partitions; their groups are invisible"

      - alert: KafkaShareGroupsUnseen
        expr: |
          max by (cluster_id) (kafka_segments_share_state_partitions)
          - (
            count by (cluster_id) (max by (cluster_id, partition) (kafka_segments_share_state_partition_seen))
            or max by (cluster_id) (0 * kafka_segments_share_state_partitions)
          ) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "No scan reads {{ $value }} of the share state partitions; their groups are invisible"

      - alert: KafkaVolumeFilling
        expr: kafka_segments_volume_full_timestamp_seconds - time() < 24 * 3600
        for: 30m
        labels:
          severity: critical
        annotations:
          summary: "At this rate, {{ $labels.log_dir }} of broker {{ $labels.broker }} is full within a day"

      - alert: KafkaExpiredDataHeld
        expr: sum by (cluster_id, broker, topic) (kafka_segments_held_bytes) > 2 ^ 30
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanize1024 }}B of {{ $labels.topic }} has expired and cannot go; run segments explain"

      - alert: KafkaLeftovers
        expr: sum by (cluster_id, broker) (kafka_segments_leftover_bytes) > 10 * 2 ^ 30
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "Broker {{ $labels.broker }} has {{ $value | humanize1024 }}B of leftovers; run segments explain"

      - alert: KafkaCleanerStuck
        expr: sum by (cluster_id, broker, topic, cause) (kafka_segments_stuck_cleanings) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.topic }} is not being compacted ({{ $labels.cause }}); run segments compaction"

      - alert: KafkaLogDirDamaged
        expr: sum by (instance, code) (kafka_segments_findings{severity="error"}) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.code }} on {{ $labels.instance }}; run segments verify"

      # The other rules go by Kafka's defaults here, so their silence is no all-clear.
      - alert: KafkaSegmentsSettingsAssumed
        expr: sum by (cluster_id, broker) (kafka_segments_assumed_partitions) > 0
        labels:
          severity: warning
        annotations:
          summary: "Retention settings of broker {{ $labels.broker }} are assumed; give the scan --broker-config"

      - alert: KafkaSegmentsScanStale
        expr: time() - kafka_segments_last_success_timestamp_seconds > 30 * 60
        labels:
          severity: warning
        annotations:
          summary: "No scan has succeeded on {{ $labels.instance }} for 30m"

      - alert: KafkaSegmentsScanMissing
        expr: absent(kafka_segments_last_success_timestamp_seconds)
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "No broker exports segments metrics"
