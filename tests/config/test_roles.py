"""The names that tools, their tutorials and their users give to topics."""

import pytest

from logparse.config.roles import tool_topic

NAMES = {
    "state": """
        docker-connect-configs my_connect_offsets connect-cluster-status connect-configs-prod CONNECT_CONFIGS
        connect-offset-storage debezium_configs dbz_statuses mirrormaker2-cluster-configs _schemas __schemas
        _schemas-prod _confluent-schemas prod._schemas registry-schemas kafkasql-journal dbhistory
        schema-changes.inventory inventory.schema-history schema_history_orders db-history-orders
        prod.eu.connect_offsets prod.shop.schema_history prod.eu._schemas kafka.connect.offsets
        mm2-offsets.eu_west.internal eu_west.checkpoints.internal schema-changes.order_service
    """,
    "changelog": "app-store-changelog debezium-history-changelog",
    "repartition": """
        app-by-key-repartition app-join-subscription-response-topic
        app-KTABLE-FK-JOIN-SUBSCRIPTION-REGISTRATION-0000000006-topic
    """,
    None: """
        order-status order-history app-configs connection-status disconnect-status vehicle-connect-events
        vehicle-connect-status-events form-schemas subscription-topic __debezium-heartbeat.shop
        debezium.public.order_status dbz.shop.dbo.app_config connect.shop.payment_statuses
        shop.public.flyway_schema_history newsletter-subscription-registration-topic TAX-REPARTITION
    """,
}


@pytest.mark.parametrize("role", NAMES)
def test_a_name_shows_the_role(role):
    found = {name: known.role if (known := tool_topic(name)) else None for name in NAMES[role].split()}
    assert found == dict.fromkeys(found, role)
