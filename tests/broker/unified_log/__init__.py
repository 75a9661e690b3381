"""Tests against Kafka's own classes, in a JVM with no broker around them."""
