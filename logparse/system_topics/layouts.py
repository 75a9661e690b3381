"""The records of Kafka 4.4's internal logs, under the field names that its tools print.

`wire.py` explains the notation.
"""

from typing import NamedTuple

NEVER = 1 << 15

STRUCTS = {
    "endpoint": "name:string host:string port:u16 securityProtocol:i16",
    "feature": "name:string minSupportedVersion:i16 maxSupportedVersion:i16",
    "quota_entity": "entityType:string entityName:string",
    "member": "memberId:string groupInstanceId:string@3+ clientId:string clientHost:string"
    " rebalanceTimeout:i32@1+ sessionTimeout:i32 subscription:bytes assignment:bytes",
    "named_partitions": "topic:string partitions:[i32]",
    "id_partitions": "topicId:uuid partitions:[i32] assignmentEpochs:[i32]#0",
    "classic_member": "sessionTimeoutMs:i32 supportedProtocols:[classic_protocol]",
    "classic_protocol": "name:string metadata:bytes",
    "topic_racks": "topicId:uuid topicName:string numPartitions:i32 partitionMetadata:[partition_racks]",
    "partition_racks": "partition:i32 racks:[string]",
    "transaction_topic": "topic:string partitionIds:[i32]",
    "state_batch": "firstOffset:i64 lastOffset:i64 deliveryState:i8 deliveryCount:i16",
    "remote_partition": "name:string id:uuid partition:i32",
    "remote_segment": "topicIdPartition:remote_partition id:uuid",
    "remote_epoch": "leaderEpoch:i32 offset:i64",
    "voter": "voterId:i32 voterDirectoryId:uuid@1+",
    "full_voter": "voterId:i32 voterDirectoryId:uuid endpoints:[address] kRaftVersionFeature:version_range",
    "address": "name:string host:string port:u16",
    "version_range": "minSupportedVersion:i16 maxSupportedVersion:i16",
}

# By API key: the record's name, and its layout. All are flexible.
METADATA = {
    0: (
        "REGISTER_BROKER",
        "brokerId:i32 isMigratingZkBroker:bool@2+ incarnationId:uuid brokerEpoch:i64 endPoints:[endpoint]"
        " features:[feature] rack:string fenced:bool inControlledShutdown:bool@1+ logDirs:[uuid]@3+#0"
        " cordonedLogDirs:[uuid]@4+#1",
    ),
    1: ("UNREGISTER_BROKER", "brokerId:i32 brokerEpoch:i64"),
    2: ("TOPIC", "name:string topicId:uuid"),
    3: (
        "PARTITION",
        "partitionId:i32 topicId:uuid replicas:[i32] isr:[i32] removingReplicas:[i32] addingReplicas:[i32]"
        " leader:i32 leaderRecoveryState:i8#0 leaderEpoch:i32 partitionEpoch:i32 directories:[uuid]@1+"
        " eligibleLeaderReplicas:[i32]@2+#1 lastKnownElr:[i32]@2+#2",
    ),
    4: ("CONFIG", "resourceType:i8 resourceName:string name:string value:string"),
    5: (
        "PARTITION_CHANGE",
        "partitionId:i32 topicId:uuid isr:[i32]#0 leader:i32#1 replicas:[i32]#2 removingReplicas:[i32]#3"
        " addingReplicas:[i32]#4 leaderRecoveryState:i8#5 directories:[uuid]@1+#8"
        " eligibleLeaderReplicas:[i32]@2+#6 lastKnownElr:[i32]@2+#7",
    ),
    7: ("FENCE_BROKER", "id:i32 epoch:i64"),
    8: ("UNFENCE_BROKER", "id:i32 epoch:i64"),
    9: ("REMOVE_TOPIC", "topicId:uuid"),
    10: (
        "DELEGATION_TOKEN",
        "owner:string requester:string renewers:[string] issueTimestamp:i64 maxTimestamp:i64"
        " expirationTimestamp:i64 tokenId:string",
    ),
    11: (
        "USER_SCRAM_CREDENTIAL",
        "name:string mechanism:i8 salt:bytes storedKey:bytes serverKey:bytes iterations:i32",
    ),
    12: ("FEATURE_LEVEL", "name:string featureLevel:i16"),
    14: ("CLIENT_QUOTA", "entity:[quota_entity] key:string value:f64 remove:bool"),
    15: ("PRODUCER_IDS", "brokerId:i32 brokerEpoch:i64 nextProducerId:i64"),
    17: (
        "BROKER_REGISTRATION_CHANGE",
        "brokerId:i32 brokerEpoch:i64 fenced:i8#0 inControlledShutdown:i8@1+#1 logDirs:[uuid]@2+#2"
        " cordonedLogDirs:[uuid]@3+#3",
    ),
    18: (
        "ACCESS_CONTROL_ENTRY",
        "id:uuid resourceType:i8 resourceName:string patternType:i8 principal:string host:string"
        " operation:i8 permissionType:i8",
    ),
    19: ("REMOVE_ACCESS_CONTROL_ENTRY", "id:uuid"),
    20: ("NO_OP", ""),
    21: ("ZK_MIGRATION_STATE", "zkMigrationState:i8"),
    22: ("REMOVE_USER_SCRAM_CREDENTIAL", "name:string mechanism:i8"),
    23: ("BEGIN_TRANSACTION", "name:string#0"),
    24: ("END_TRANSACTION", ""),
    25: ("ABORT_TRANSACTION", "reason:string#0"),
    26: ("REMOVE_DELEGATION_TOKEN", "tokenId:string"),
    27: (
        "REGISTER_CONTROLLER",
        "controllerId:i32 incarnationId:uuid zkMigrationReady:bool endPoints:[endpoint] features:[feature]",
    ),
    28: ("CLEAR_ELR", "topicName:string"),
    29: ("UNREGISTER_CONTROLLER", "controllerId:i32"),
}
NEWEST_METADATA_VERSIONS = {0: 4, 3: 2, 5: 2, 17: 3}
"""By API key. The other records have only version 0."""


class Keyed(NamedTuple):
    """A coordinator's record. Its key starts with the type, its value with a version."""

    name: str
    key: str
    value: str | None = None
    """None where only the version is shown."""
    flexible_since: int = 0
    newest_version: int = 0


_COMMIT_KEY = "group:string topic:string partition:i32"
_GROUP_KEY = "groupId:string"
_MEMBER_KEY = "groupId:string memberId:string"
_COMMIT_VALUE = (
    "offset:i64 leaderEpoch:i32@3+ metadata:string commitTimestamp:i64"
    " expireTimestamp:i64@1 topicId:uuid@4+#0"
)

GROUP_RECORDS = {
    0: Keyed("LegacyOffsetCommit", _COMMIT_KEY, _COMMIT_VALUE, flexible_since=4, newest_version=4),
    1: Keyed("OffsetCommit", _COMMIT_KEY, _COMMIT_VALUE, flexible_since=4, newest_version=4),
    2: Keyed(
        "GroupMetadata",
        "group:string",
        "protocolType:string generation:i32 protocol:string leader:string currentStateTimestamp:i64@2+"
        " members:[member]",
        flexible_since=4,
        newest_version=4,
    ),
    3: Keyed("ConsumerGroupMetadata", _GROUP_KEY, "epoch:i32 metadataHash:i64#0"),
    4: Keyed("ConsumerGroupPartitionMetadata", _GROUP_KEY, "topics:[topic_racks]"),
    5: Keyed(
        "ConsumerGroupMemberMetadata",
        _MEMBER_KEY,
        "instanceId:string rackId:string clientId:string clientHost:string subscribedTopicNames:[string]"
        " subscribedTopicRegex:string rebalanceTimeoutMs:i32 serverAssignor:string"
        " classicMemberMetadata:classic_member?#0",
    ),
    6: Keyed(
        "ConsumerGroupTargetAssignmentMetadata", _GROUP_KEY, "assignmentEpoch:i32 assignmentTimestamp:i64#0"
    ),
    7: Keyed("ConsumerGroupTargetAssignmentMember", _MEMBER_KEY, "topicPartitions:[id_partitions]"),
    8: Keyed(
        "ConsumerGroupCurrentMemberAssignment",
        _MEMBER_KEY,
        "memberEpoch:i32 previousMemberEpoch:i32 state:i8 assignedPartitions:[id_partitions]"
        " partitionsPendingRevocation:[id_partitions]",
    ),
    10: Keyed("ShareGroupMemberMetadata", _MEMBER_KEY),
    11: Keyed("ShareGroupMetadata", _GROUP_KEY),
    12: Keyed("ShareGroupTargetAssignmentMetadata", _GROUP_KEY),
    13: Keyed("ShareGroupTargetAssignmentMember", _MEMBER_KEY),
    14: Keyed("ShareGroupCurrentMemberAssignment", _MEMBER_KEY),
    15: Keyed("ShareGroupStatePartitionMetadata", _GROUP_KEY),
    16: Keyed(
        "ConsumerGroupRegularExpression",
        "groupId:string regularExpression:string",
        "topics:[string] version:i64 timestamp:i64",
    ),
    17: Keyed("StreamsGroupMetadata", _GROUP_KEY),
    19: Keyed("StreamsGroupMemberMetadata", _MEMBER_KEY),
    20: Keyed("StreamsGroupTargetAssignmentMetadata", _GROUP_KEY),
    21: Keyed("StreamsGroupTargetAssignmentMember", _MEMBER_KEY),
    22: Keyed("StreamsGroupCurrentMemberAssignment", _MEMBER_KEY),
    23: Keyed("StreamsGroupTopology", _GROUP_KEY),
}

# Inside a classic group's members, when its protocol type is "consumer". Never flexible.
SUBSCRIPTION = (
    "topics:[string] userData:bytes ownedPartitions:[named_partitions]@1+"
    " generationId:i32@2+ rackId:string@3+"
)
ASSIGNMENT = "assignedPartitions:[named_partitions] userData:bytes"

TRANSACTION_RECORDS = {
    0: Keyed(
        "TransactionLog",
        "transactionalId:string",
        "producerId:i64 previousProducerId:i64@1+#0 nextProducerId:i64@1+#1 producerEpoch:i16"
        " nextProducerEpoch:i16@1+#3 transactionTimeoutMs:i32 transactionStatus:i8"
        " transactionPartitions:[transaction_topic] transactionLastUpdateTimestampMs:i64"
        " transactionStartTimestampMs:i64 clientTransactionVersion:i16@1+#2",
        flexible_since=1,
        newest_version=1,
    )
}

_SHARE_KEY = "groupId:string topicId:uuid partition:i32"
SHARE_RECORDS = {
    0: Keyed(
        "ShareSnapshot",
        _SHARE_KEY,
        "snapshotEpoch:i32 stateEpoch:i32 leaderEpoch:i32 startOffset:i64 deliveryCompleteCount:i32#0"
        " createTimestamp:i64 writeTimestamp:i64 stateBatches:[state_batch]",
    ),
    1: Keyed(
        "ShareUpdate",
        _SHARE_KEY,
        "snapshotEpoch:i32 leaderEpoch:i32 startOffset:i64 deliveryCompleteCount:i32#0"
        " stateBatches:[state_batch]",
    ),
}

_REMOTE_SEGMENT = (
    "startOffset:i64 endOffset:i64 brokerId:i32 maxTimestampMs:i64 eventTimestampMs:i64"
    " segmentLeaderEpochs:[remote_epoch] segmentSizeInBytes:i32 customMetadata:bytes remoteLogSegmentState:i8"
    " txnIndexEmpty:bool#0"
)
# Framed like METADATA.
REMOTE_LOG_RECORDS = {
    0: ("RemoteLogSegmentMetadata", f"remoteLogSegmentId:remote_segment {_REMOTE_SEGMENT}"),
    1: (
        "RemoteLogSegmentMetadataUpdate",
        "remoteLogSegmentId:remote_segment brokerId:i32 eventTimestampMs:i64 customMetadata:bytes"
        " remoteLogSegmentState:i8",
    ),
    2: (
        "RemotePartitionDeleteMetadata",
        "topicIdPartition:remote_partition brokerId:i32 eventTimestampMs:i64 remotePartitionDeleteState:i8",
    ),
    3: ("RemoteLogSegmentMetadataSnapshot", f"segmentId:uuid {_REMOTE_SEGMENT}"),
}

# By the type in a control record's key. The value starts with its version.
CONTROL_RECORDS = {
    0: Keyed("ABORT", "", "version:i16 coordinatorEpoch:i32", NEVER),
    1: Keyed("COMMIT", "", "version:i16 coordinatorEpoch:i32", NEVER),
    2: Keyed(
        "LeaderChange", "", "version:i16 leaderId:i32 voters:[voter] grantingVoters:[voter]", newest_version=1
    ),
    3: Keyed("SnapshotHeader", "", "version:i16 lastContainedLogTimestamp:i64"),
    4: Keyed("SnapshotFooter", "", "version:i16"),
    5: Keyed("KRaftVersion", "", "version:i16 kRaftVersion:i16"),
    6: Keyed("KRaftVoters", "", "version:i16 voters:[full_voter]"),
}
