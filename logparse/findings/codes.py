"""Every finding code, and what to do about it. docs/findings.md is generated from this.

Advice here is shown whatever the state of the broker, so following it must never destroy data.
"""

from enum import StrEnum
from typing import Self

from logparse.findings.unread import Unread

_SALVAGE = (
    "`segments repair` writes a copy with every intact batch. Keep the damaged one until `segments verify` "
    "has found a healthy replica on another broker."
)
_REBUILD = (
    "The records are not affected. Do not remove the index unless `segments verify` prints the command for "
    "that: a rebuild truncates a damaged segment, and old releases do not rebuild."
)
_RESTORE_METADATA = (
    "Unless `segments verify` prints a command that moves it out, restore the file from a backup, and check "
    "the controllers. Keep __cluster_metadata-0: it may be the only copy of the topics and settings."
)


class Code(StrEnum):
    """A member equals its code as a string. A code is never renamed or removed."""

    advice: str
    unread: Unread | None
    """What a warning or an error with this code leaves unread."""

    def __new__(cls, code: str, advice: str = "", unread: Unread | None = None) -> Self:
        member = str.__new__(cls, code)
        member._value_ = code
        member.advice, member.unread = advice, unread
        return member

    def __repr__(self) -> str:
        return repr(self.value)

    # The bytes of a log.
    BAD_CRC = ("bad-crc", _SALVAGE, Unread.DAMAGED_BATCHES)
    BAD_FRAMING = ("bad-framing", _SALVAGE, Unread.DAMAGED_BATCHES)
    BAD_OFFSET = ("bad-offset", _SALVAGE, Unread.DAMAGED_BATCHES)
    BAD_RECORDS = (
        "bad-records",
        "A consumer fails at this batch, and must be moved past it. Its CRC holds, so other replicas may "
        "have the same bytes: check them with `segments verify --records`. `segments dump` gives the other "
        "records.",
        Unread.DAMAGED_BATCHES,
    )
    TORN_TAIL = ("torn-tail", _SALVAGE, Unread.DAMAGED_BATCHES)
    LIVE_TAIL = (
        "live-tail",
        "You need not act. A running broker finishes this write. After a crash, the next start removes the "
        "incomplete batch.",
    )
    BATCH_OVER_LIMIT = (
        "batch-over-limit",
        "This batch was not read. If it is genuine, raise the limit with the option that the message names.",
        Unread.LARGE_BATCHES,
    )
    OUTCOME_UNKNOWN = (
        "outcome-unknown",
        "Run `dump` without --committed to see these records, and judge them yourself.",
    )
    LEFT_OUT = ("left-out", "Add --include-deleted if you need these records too.")
    DOUBTFUL_SCHEMAS = (
        "doubtful-schemas",
        "Check the decoded records of these schemas. To choose the schemas yourself, give --schemas.",
    )
    NOT_EXPORTED = ("not-exported", "Give the log dirs of all brokers as PATHs, and export to a new folder.")
    INCOMPLETE = (
        "incomplete",
        "Keep the log dirs: the output may lack records that they or the cluster hold.",
    )
    UNFIT_VALUE = (
        "unfit-value",
        "The records were decoded all the same. Allow for such values wherever you read this field.",
    )
    NOT_DECODED = (
        "not-decoded",
        "The raw bytes are intact. If the schema is missing, add a log dir that holds the topic _schemas as "
        "a PATH, or give --schemas.",
    )
    HOLDS_SECRETS = (
        "holds-secrets",
        "Do not share output that holds these records in clear text. If you have, change the credentials.",
    )
    NOT_CHECKED = ("not-checked", "Run `segments verify` to check all of the files.")
    NOT_SEARCHED = (
        "not-searched",
        "Give the file itself as a PATH. `segments` then recognises a log by its content.",
        Unread.MISNAMED_FILES,
    )
    MISSING_PARTITION = (
        "missing-partition",
        "Look for the folder on the broker's other disks or in a backup. Without it, the broker creates an "
        "empty replica, which is filled again only if another replica has the records.",
    )
    PADDED_LOG = ("padded-log", _SALVAGE)
    SEGMENT_GAP = (
        "segment-gap",
        "Look for the missing segment in a backup, or run `segments ls` on another replica. Keep this copy "
        "until you have found a complete one.",
    )
    OFFSET_GAP = (
        "offset-gap",
        "The file is sound. If `segments repair` wrote it, this is the loss that it reported. Otherwise look "
        "for these offsets on another replica.",
    )
    COMPACTION_GAP = ("compaction-gap", "You need not act. The cleaner leaves gaps when it compacts a log.")
    # Indexes and snapshots.
    TIME_INDEX_DISAGREES = ("time-index-disagrees", _REBUILD)
    TIME_INDEX_UNUSABLE = (
        "time-index-unusable",
        "For a copy, you need not act. On a broker, `segments verify` says what a start would do with it.",
    )
    BAD_INDEX = ("bad-index", _REBUILD)
    BAD_TIME_INDEX = ("bad-time-index", _REBUILD)
    BAD_TXN_INDEX = ("bad-txn-index", _REBUILD)
    UNINDEXED_ABORT = (
        "unindexed-abort",
        "read_committed consumers get these aborted records, and the cleaner may keep them in place of "
        "committed ones. Have the indexes rebuilt with the command that `segments verify` prints for a "
        "stopped broker, or use `segments repair`.",
    )
    MISSING_INDEX = (
        "missing-index",
        "You need not act. Kafka 2.3 and later rebuild the index at the next start, and truncate the "
        "segment at its first bad batch, if it has one. Some older releases, such as 0.9 and 1.1, do not "
        "rebuild it.",
    )
    MISSING_TIME_INDEX = ("missing-time-index", _REBUILD)
    PADDED_INDEX = (
        "padded-index",
        "You need not act. The broker preallocates the indexes of an active segment.",
    )
    ORPHAN_INDEX = (
        "orphan-index",
        "If the .log file was removed by mistake, restore it. The next start removes this index.",
    )
    BAD_PRODUCER_SNAPSHOT = (
        "bad-producer-snapshot",
        "You need not act. The broker discards the snapshot, and rebuilds the producers' state from the log.",
    )
    # A log dir's own files.
    BAD_CHECKPOINT = (
        "bad-checkpoint",
        "Restore the file from a backup, unless `segments verify` offers to move it out. "
        "Never remove only meta.properties or partition.metadata.",
        Unread.CHECKPOINT,
    )
    LOG_DIR_OFFLINE = ("log-dir-offline", "Restore the damaged file before you start the broker.")
    MISSING_TOPIC_ID = (
        "missing-topic-id",
        "Before you start the broker, restore partition.metadata. If this folder belongs to the current "
        "topic, and not to a deleted one of the same name, any other partition of the topic has the same "
        "file.",
    )
    BAD_QUORUM_STATE = (
        "bad-quorum-state",
        "Keep the file, and check with `kafka-metadata-quorum describe --status` that the quorum has a "
        "leader. Without the file a controller forgets its vote. docs/verify.md says when that is safe.",
    )
    MISSING_METADATA_SNAPSHOT = ("missing-metadata-snapshot", _RESTORE_METADATA)
    CHECKPOINT_AHEAD = (
        "checkpoint-ahead",
        "The broker once had offsets that are now missing. Compare this log with another replica before you "
        "start the broker.",
        Unread.ABSENT_RECORDS,
    )
    BAD_METADATA_SNAPSHOT = ("bad-metadata-snapshot", _RESTORE_METADATA)
    FOREIGN_DIRECTORY = (
        "foreign-directory",
        "Move the folder out of the log dir. A mount point with lost+found needs a subfolder as its log "
        "dir: move all of Kafka's files into it, and name it in log.dirs.",
    )
    UNFINISHED_REPAIR = (
        "unfinished-repair",
        "Do not just remove the folder, as a start could then lose records. Run the command that "
        "`segments repair` printed for this replica, or see docs/repair.md.",
    )
    FOREIGN_FILE = ("foreign-file", "Move the file out of the partition's folder, and keep it.")
    DUPLICATE_PARTITION = (
        "duplicate-partition",
        "Compare both copies with the leader's, using `segments ls`. The longer copy is not always the "
        "right one. Keep both until you know: the broker loses the records that only the other copy holds.",
    )
    ID_MISMATCH = (
        "id-mismatch",
        "Check that the configuration and every log dir belong to this broker and this cluster. Do not edit "
        "an id in meta.properties, and do not format: the broker could then lose all of its partitions.",
    )
    MISSING_META_PROPERTIES = (
        "missing-meta-properties",
        "Check that the right disk is mounted there. If the log dir has been used before, restore "
        "meta.properties from a backup.",
    )
    CLUSTER_ID_DIFFERS = (
        "cluster-id-differs",
        "Set the container's cluster id to the one in meta.properties. Do not remove the volume or format "
        "it: that loses every topic.",
    )
    WRONG_VOTERS = (
        "wrong-voters",
        "Put back the controller.quorum.voters and process.roles that the cluster last ran with. Editing "
        "that list adds no controller safely: new ones can outvote those that hold the metadata.",
    )
    METADATA_RESET = (
        "metadata-reset",
        "Stop every node, and copy this __cluster_metadata-0: it may be the last record of the topics. "
        "Restore the controllers' disks. Do not remove it, or a start sets every partition aside.",
    )
    WRONG_OWNER = (
        "wrong-owner",
        "If the broker runs as that user, give the files back to it before the next start.",
    )
    CHECKPOINT_LEFT_BEHIND = (
        "checkpoint-left-behind",
        "Move the folder back before you start the broker. `kafka-reassign-partitions` can then move it.",
    )
    WRONG_MODE = (
        "wrong-mode",
        "Start the broker with the release and the configuration that it last ran with. Only Kafka's "
        "migration procedure moves a cluster from ZooKeeper to KRaft, and nothing moves it back afterwards.",
    )
    MISPLACED_METADATA_LOG = (
        "misplaced-metadata-log",
        "Set metadata.log.dir to the log dir that holds __cluster_metadata-0, or put that log dir first in "
        "log.dirs. Do not remove the folder: it may be the only copy of the cluster's topics and settings.",
    )
    UNSUPPORTED_METADATA_VERSION = (
        "unsupported-metadata-version",
        "Start the release that last ran here. Before an upgrade, raise metadata.version with "
        "`kafka-features`, and wait for a new metadata snapshot. Do not format or remove the metadata log.",
    )
    EMPTY_LOG_DIR = (
        "empty-log-dir",
        "If this disk is not new, check that it is mounted. Otherwise its replicas begin again empty.",
    )
    UNCLEAN_SHUTDOWN = (
        "unclean-shutdown",
        "If the broker is running, this is normal. After a crash, the next start takes longer, because the "
        "broker recovers its logs.",
    )
    UNLOADABLE_SEGMENT = (
        "unloadable-segment",
        "`segments repair` writes a copy that the broker starts on. That is not needed if another replica "
        "is in sync, and `segments verify` offers to move this folder out.",
    )
    START_UNCERTAIN = (
        "start-uncertain",
        "Give `verify` what the message asks for, or try the start on a copy that cannot reach the cluster.",
    )
    VOLUME_FULL = (
        "volume-full",
        "Free some space before you start the broker. `segments plan --stopped --free 1GiB` says how.",
    )
    START_KEEPS_DAMAGE = (
        "start-keeps-damage",
        "Before you start the broker, run `segments repair`. It writes a copy without the damage.",
    )
    START_TRUNCATES = (
        "start-truncates",
        "Before you start the broker, run `segments repair`. It keeps the intact batches after the damage.",
    )
    START_TRIMS = (
        "start-trims",
        "You need not act. The broker preallocated this space, and no record is lost.",
    )
    START_SETS_ASIDE = (
        "start-sets-aside",
        "If these topics were not deleted or moved, do not start the broker. Copy the folders, and restore "
        "the cluster's metadata first. No consumer can read a -stray folder.",
    )
    START_REMOVES = (
        "start-removes",
        "If you need anything in these files, copy them before you start the broker.",
    )
    TEMPORARY_LOCATION = (
        "temporary-location",
        "The system removes old files from /tmp. Stop the broker, move the whole log dir to another place, "
        "and name that place in log.dirs.",
    )
    START_DELETES = (
        "start-deletes",
        "To keep these records, copy the segments, or raise the topic's retention before the broker's first "
        "retention check.",
    )
    # What the metadata log says.
    METADATA_INCOMPLETE = (
        "metadata-incomplete",
        "Give the topics' settings with --topic-config.",
        Unread.METADATA,
    )
    UNKNOWN_TOPIC = (
        "unknown-topic",
        "The broker will rename this folder to -stray, or delete it. Copy it first if you need its records. "
        "In a copy of a log dir, the metadata log may only be older than the folder.",
    )
    NOT_A_REPLICA = (
        "not-a-replica",
        "The broker will rename this folder to -stray, or delete it, unless a reassignment has just ended.",
    )
    STRAY_MAY_BE_NEEDED = (
        "stray-may-be-needed",
        "Keep this folder until you have compared it with the live folder and the other replicas. It may "
        "hold the only copy of its records.",
    )
    SEEMS_COMPACTED = (
        "seems-compacted",
        "Give the topic's settings with --topic-config, or use --set TOPIC:cleanup.policy=compact.",
    )
    MAY_BE_ORPHAN = (
        "may-be-orphan",
        "Give the output of `kafka-topics.sh --describe` with --topic-config. It shows the replicas.",
    )
    UNUSED_LOG_DIR = (
        "unused-log-dir",
        "Compare this path with the broker's log.dirs, and search the broker's log for a storage error. Keep "
        "the log dir until you know that other replicas hold its partitions.",
    )
    SEEMS_TIERED = (
        "seems-tiered",
        "Give the topic's settings with --topic-config. Confluent's own tiered storage cannot be predicted.",
    )
    SETTINGS_FROM_NAME = ("settings-from-name", "Give the topic's real settings with --topic-config.")
    KEY_IN_LEFTOVERS = (
        "key-in-leftovers",
        "Compaction does not touch this file. `segments explain` says when the broker removes it, or that it "
        "never will.",
    )
    OLDER_METADATA = (
        "older-metadata",
        "This broker is stopped or cut off, or was copied earlier. Run `segments replicas`.",
    )
    SEVERAL_CLUSTERS = ("several-clusters", "Give the log dirs of one cluster at a time.")
    REJOIN_TRUNCATES = (
        "rejoin-truncates",
        "Save these records before this broker starts or rejoins. No other replica that was read has them.",
    )
    PARTIAL_CAPTURE = (
        "partial-capture",
        "To ask about the whole broker, capture its log dirs without --topic or --partition.",
    )
    OLDER_CAPTURE = ("older-capture", "Take the captures of all brokers again, one just after the other.")
    NOT_COMPARED = ("not-compared", "Take the captures again with `segments capture --deep`.")
    REPLICAS_DIFFER = (
        "replicas-differ",
        "Kafka does not compare contents, so it will not repair this. Run `segments verify` on each copy.",
    )
    NO_METADATA_LOG = (
        "no-metadata-log",
        "Add the log dir that holds __cluster_metadata-0. A ZooKeeper cluster keeps no such history on disk.",
    )
    TWO_COPIES = ("two-copies", "Give only one of the two paths.")
    CONFIG_CONFLICT = (
        "config-conflict",
        "Leave out --topic-config, or save the topics' settings to that file again.",
    )
    UNKNOWN_RELEASE = (
        "unknown-release",
        "Upgrade segments. Until then, check an answer against that release's upgrade notes before you act.",
    )
    VERSION_CONFLICT = (
        "version-conflict",
        "Leave out --kafka-version, because the metadata log names the release.",
    )
    SETTING_NOT_APPLIED = (
        "setting-not-applied",
        "The answer does not use this setting. If it was meant to hold, correct it and restart the broker.",
    )
    SETTING_FORGOTTEN = (
        "setting-forgotten",
        "The setting in milliseconds is not affected. Kafka 3.7.2, 3.8.1 and 3.9 have no such fault.",
    )
    SETTING_UNKNOWN = (
        "setting-unknown",
        "Give --broker-config what the running broker reports: its log with `KafkaConfig values`, or the "
        "output of `kafka-configs --describe --all --broker ID`.",
    )
    RUNNING_BROKER = (
        "running-broker",
        "You need not act. To read another log dir, give it as PATH. To use other settings, give "
        "--broker-config.",
    )
    BROKER_LOG_READ = ("broker-log-read", "You need not act. `segments history` shows what the log tells.")
    BROKER_LOG_UNUSED = (
        "broker-log-unused",
        "Give --broker-log the whole log of each broker whose log dirs you give, in a file of its own.",
    )
    BROKER_LOG_ZONE = (
        "broker-log-zone",
        "Give a log that includes the broker's start, or save it with `kubectl logs --timestamps` or "
        "`docker logs --timestamps`. Or give the broker's zone as --tz.",
    )
    BROKER_FAILED = (
        "broker-failed",
        "Run `segments verify` with --broker-config, to see whether files or settings stop the start.",
    )
    LOG_DIR_FAILED = (
        "log-dir-failed",
        "Check that disk for errors and for space, and run `segments verify` before you restart the broker.",
    )
    CLEANER_DIED = (
        "cleaner-died",
        "Remove the cause, then restart the broker or change log.cleaner.threads, which starts new threads.",
    )
    UNCLEANABLE = (
        "uncleanable",
        "Run `segments verify --records` on that partition. The cleaner tries again after a restart.",
    )
    BROKER_NOT_READ = (
        "broker-not-read",
        "Run `segments` as that broker's user, or give its log dirs as PATH.",
    )
    BAD_SETTING = ("bad-setting", "Use --set to give the value that the broker really uses.")
    # What could be read.
    UNREADABLE = (
        "unreadable",
        "If permission was denied, run `segments` as the broker's user, or with sudo.",
        Unread.FILES,
    )
    NOT_A_FILE = ("not-a-file", "You need not act, unless a segment should be in this place.", Unread.FILES)
    NOTHING_FOUND = (
        "nothing-found",
        "Check the path, and check that the disk behind it is mounted.",
        Unread.ABSENT_RECORDS,
    )
    NOT_A_LOG = (
        "not-a-log",
        "Check that the path names a segment, a log dir or an archive.",
        Unread.FOREIGN_FILES,
    )
    NO_SEGMENTS = (
        "no-segments",
        "If this is a copy, its .log files were left out. Copy the folder again.",
        Unread.ABSENT_RECORDS,
    )
    GIT_LFS_POINTER = ("git-lfs-pointer", "Fetch the real file with `git lfs pull`.", Unread.FILES)
    KAFKA_0_7 = ("kafka-0-7", "Read these files with the tools of Kafka 0.7.", Unread.FOREIGN_FILES)
    REDPANDA = ("redpanda", "Read these files with Redpanda's tools.", Unread.FOREIGN_FILES)
    BAD_ARCHIVE = (
        "bad-archive",
        "Make or fetch the archive again. An answer from a part of an archive can be wrong.",
        Unread.REST_OF_ARCHIVE,
    )
    LOGS_LEFT_OUT = (
        "logs-left-out",
        "Kafka's .log files hold the records, so do not exclude them from an archive. If they are missing "
        "on the broker too, unpack the archive and run `segments verify` on the folder.",
        Unread.LOGS_OF_ARCHIVE,
    )
    ARCHIVE_LOCAL_TIMES = (
        "archive-local-times",
        "Give --tz with the zone of the machine that made the zip, or make the archive with `tar`.",
    )
    BAD_MEMBER_NAME = (
        "bad-member-name",
        "You need not act. `segments` never extracts an archive.",
        Unread.FILES,
    )
    ARCHIVE_OVER_LIMIT = (
        "archive-over-limit",
        "Raise --max-archive-members. An answer from a part of an archive can be wrong.",
        Unread.REST_OF_ARCHIVE,
    )
    TOO_DEEP = (
        "too-deep",
        "Give a PATH that is closer to the log dir, or raise --max-depth.",
        Unread.DEEP_FOLDERS,
    )
    OLD_COPY = ("old-copy", "Use --now capture to see the log dir as the broker last saw it.")
    MTIMES_RESET = (
        "mtimes-reset",
        "Copy the log dir again with `tar` or `cp -a`, which keep the file times.",
    )
    NO_FILE_TIMES = (
        "no-file-times",
        "If an answer is marked 'mtime', give an archive made with `tar`, which keeps the file times.",
    )
    REMOTE_LEFT_OUT = (
        "remote-left-out",
        "You need not act. Remote segments take no room on a broker's disk.",
    )
    BAD_MANIFEST = (
        "bad-manifest",
        "Restore the .rsm-manifest file from an earlier version of the object. Without it, a compressed or "
        "encrypted segment cannot be read.",
        Unread.FILES,
    )
    UNFINISHED_UPLOAD = (
        "unfinished-upload",
        "You need not act if no offsets are missing. The broker repeats an upload that has failed.",
        Unread.ABSENT_RECORDS,
    )
    REMOTE_DIVERGED = (
        "remote-diverged",
        "To see these records, give the file itself to `segments dump`.",
        Unread.ABSENT_RECORDS,
    )
    # What `summary` makes of the other answers.
    TOPIC_DELETED = (
        "topic-deleted",
        "If this was a mistake, keep the files at once. `segments dump --include-deleted` reads them.",
    )
    DATA_CUT = (
        "data-cut",
        "If this was a mistake, keep the files at once, and then put the setting back. "
        "`segments history` shows what happened.",
    )
    STATE_EXPIRES = (
        "state-expires",
        "Set retention.ms and retention.bytes to -1 for this topic. Then give it the cleanup.policy that its "
        "tool asks for.",
    )
    BELOW_MIN_ISR = (
        "below-min-isr",
        "Start the missing replicas, or add some. With a lower min.insync.replicas, fewer brokers hold each "
        "acknowledged write.",
    )
    HANGING_TRANSACTION = (
        "hanging-transaction",
        "Check with `kafka-transactions.sh find-hanging` that its coordinator has forgotten it.",
    )
    TOPIC_ID_DIFFERS = (
        "topic-id-differs",
        "Save the output of `kafka-topics.sh --describe` again. If the ids still differ, the topic was made "
        "anew, and this folder holds the earlier one's records. Copy it before you change anything.",
    )
    BROKERS_STOPPED = ("brokers-stopped", "Run `segments verify` before you start them.")
    BROKER_SILENT = ("broker-silent", "If it is down, run `segments verify` before anything starts it.")
    VOLUME_FILLING = (
        "volume-filling",
        "A broker stops when its volume is full. `segments plan` says how to free space.",
    )
    GROUP_LOST_DATA = (
        "group-lost-data",
        "`segments groups` shows what was lost, and whether it is still on disk.",
    )
    GROUP_AT_RISK = (
        "group-at-risk",
        "Start the consumers, or give them more time. `segments groups` says how.",
    )
    NO_LEADER = (
        "no-leader",
        "Start a broker that was in sync. Run `segments replicas` before an unclean election.",
    )
    LEADERS_UNSEEN = (
        "leaders-unseen",
        "Give the saved output of `kafka-topics.sh --describe` with --topic-config.",
    )
    UNDER_REPLICATED = (
        "under-replicated",
        "`segments replicas` shows what each replica lacks, or would drop.",
    )
    EXPIRED_DATA_HELD = (
        "expired-data-held",
        "`segments explain` shows what holds the data, and how to release it.",
    )
    KEPT_FILES = (
        "kept-files",
        "Restore or export the records. Then remove the folder, to get its space back.",
    )
    LEFTOVERS = ("leftovers", "`segments explain` lists them, and says which can be removed safely.")
    FOREIGN_FILES = (
        "foreign-files",
        "`segments explain` lists them. Find out whose they are, and move them away.",
    )

    # What could change an answer.
    PROTECTS_NOTHING = (
        "protects-nothing",
        "Check the spelling before you run the plan. `segments ls` lists the topics.",
    )
    MOVE_WITHHELD = (
        "move-withheld",
        "Before you delete records, pin the topic's retention and move it, or plan again with each broker's "
        "settings. A move may be enough.",
    )
    FILLS_FIRST = (
        "fills-first",
        "Stop or throttle the producers first, or enlarge the volume. A broker stops when it is full.",
    )
    DENSE_INDEXES = (
        "dense-indexes",
        "`segments plan` gives the command for a running broker. For one that is down, set "
        "log.index.size.max.bytes to 3/1000 of the largest segment.bytes. With less, its start can fail.",
    )
    OPEN_TRANSACTION = (
        "open-transaction",
        "Ask again when the transaction has ended. `segments compaction` shows whether it hangs.",
    )
    PARTITION_MOVING = ("partition-moving", "Run `predict` again when the move has ended.")
    COMPACTION_PENDING = (
        "compaction-pending",
        "Run `predict` again after the cleaner has run. `segments compaction` says when that is.",
    )
    PARTIAL_COVERAGE = (
        "partial-coverage",
        "Add the other brokers' log dirs as PATHs, or give the commits with --offsets.",
    )
    REMOTE_BACKLOG = (
        "remote-backlog",
        "Compare the timestamp of the group's next record with the topic's retention.ms.",
    )
    REMOTE_UNSEEN = (
        "remote-unseen",
        "Add the other brokers' log dirs as PATHs, so that every partition of __remote_log_metadata is read.",
    )
    UPLOAD_STALLED = (
        "upload-stalled",
        "Search the leader's log for RemoteLogManager errors, and check that it can write to the remote "
        "storage. A lower retention limit frees nothing until the uploads continue.",
    )
    START_DELETES_REMOTE = (
        "start-deletes-remote",
        "If you need this data, raise the topic's retention.ms and retention.bytes before this broker leads "
        "the partition. If its leader-epoch-checkpoint is lost, let another in-sync replica lead.",
    )
    SIMILAR_GROUP = ("similar-group", "Check the name that you gave to --group.")
    ZOOKEEPER_GROUPS = (
        "zookeeper-groups",
        "Check those groups with kafka-consumer-groups.sh --zookeeper before you delete anything.",
    )
    SHARE_GROUPS = (
        "share-groups",
        "Add the other brokers' log dirs as PATHs, or check those groups with kafka-share-groups.sh.",
    )
    ONLY_REMOTE = (
        "only-remote",
        "Give the remote storage as another PATH, or read these records with a consumer.",
    )
    ABOVE_HIGH_WATERMARK = (
        "above-high-watermark",
        "To get these records too, add --include-deleted, or give the file as a PATH.",
    )
    BAD_INTERNAL_RECORD = (
        "bad-internal-record",
        "The answer may lack this record. Look at it with `segments dump`.",
    )
    # Settings that do not do what people think.
    OVERDUE = (
        "overdue",
        "Compare the settings with `kafka-configs --describe --all`, and search the broker's log for errors.",
    )
    RETENTION_IGNORED = (
        "retention-ignored",
        "If old keys should expire, use cleanup.policy=compact,delete. The broker then deletes every "
        "segment that is past retention, even if it holds the only value of a key.",
    )
    DELETE_RETENTION_IGNORED = (
        "delete-retention-ignored",
        "The setting that limits the age of records is retention.ms. `segments predict --set` shows what a "
        "new value would delete.",
    )
    SIZE_LIMIT_PER_PARTITION = (
        "size-limit-per-partition",
        "Make the disk large enough for all partitions together. A lower retention.bytes deletes records: "
        "`segments predict --set` shows which.",
    )
    TIMESTAMP_UNIT = (
        "timestamp-unit",
        "Make the producer send milliseconds, or set message.timestamp.type=LogAppendTime.",
    )
    EXPIRED_ON_ARRIVAL = (
        "expired-on-arrival",
        "Before you write old records, raise retention.ms, or set message.timestamp.type=LogAppendTime.",
    )


UPLOAD_CODES = Code.REMOTE_UNSEEN, Code.UPLOAD_STALLED
"""They say why local segments of a tiered topic are not counted as freeable."""
