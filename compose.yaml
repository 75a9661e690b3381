# A single Kafka node to try `segments` on. Its log dir is ./kafka-data.
#
#   docker compose up -d
#   segments predict kafka-data
#
# Kafka makes its metadata snapshots readable by their owner alone, here uid 1000. On Linux, another user
# can read everything else.
services:
  kafka:
    image: apache/kafka:4.4.0
    depends_on:
      data-owner:
        condition: service_completed_successfully
    ports:
      - "127.0.0.1:9092:9092"
    volumes:
      - ./kafka-data:/var/lib/kafka/data
    # One KAFKA_* variable makes the image drop its default configuration, so this is a whole one.
    environment:
      CLUSTER_ID: c2VnbWVudHMtdHV0b3JpYQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_CHECK_INTERVAL_MS: 5000

  # Docker creates a missing ./kafka-data as root, and the broker runs as appuser.
  data-owner:
    image: apache/kafka:4.4.0
    user: root
    entrypoint: ["chown", "appuser", "/var/lib/kafka/data"]
    command: []
    network_mode: none
    volumes:
      - ./kafka-data:/var/lib/kafka/data
