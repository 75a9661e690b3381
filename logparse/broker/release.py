"""What each Kafka release does differently. No other module compares version numbers."""

import re
from typing import Literal, NamedTuple

from logparse.errors import InputError

ReleaseNumber = tuple[int, ...]
ReleaseSource = Literal["metadata-log", "directory", "flag", "image", "assumed"]

NEWEST_KNOWN: ReleaseNumber = 4, 4


def parse_release(text: str) -> ReleaseNumber:
    if not re.fullmatch(r"[0-4](\.\d{1,2}){0,3}", text):
        raise InputError(f"--kafka-version {text}: expected a release such as 2.8 or 4.3.1")
    number = tuple(map(int, text.split(".")))
    return number if len(number) > 1 else (*number, 0)


class Release(NamedTuple):
    number: ReleaseNumber
    source: ReleaseSource

    def __str__(self) -> str:
        is_open_ended = self.is_unknown and self.source == "metadata-log"
        return ".".join(map(str, self.number)) + ("+" if is_open_ended else "")

    @property
    def is_unknown(self) -> bool:
        """Whether it is later than any release whose rules are known here."""
        return self.number[:2] > NEWEST_KNOWN

    @property
    def older_defaults(self) -> dict[str, str]:
        """The settings whose default in this release differs from today's."""
        defaults = {}
        if self.number < (2, 0):
            defaults["offsets.retention.minutes"] = "1440"
        if self.number < (0, 9) or self.number == (0, 9, 0, 0):
            defaults["log.cleaner.enable"] = "false"
        return defaults

    # Retention

    @property
    def has_unlimited_retention(self) -> bool:
        """Earlier releases treat a retention time of -1 as an age, which every segment has passed."""
        return self.number >= (0, 9)

    @property
    def has_time_indexes(self) -> bool:
        """Earlier releases age a segment by its file time alone."""
        return self.number >= (0, 10, 1)

    @property
    def retention_stops_at_high_watermark(self) -> bool:
        return self.number >= (0, 11)

    @property
    def has_delete_records(self) -> bool:
        return self.number >= (0, 11)

    @property
    def retention_checks_time_last(self) -> bool:
        """The order is log start, size, time. Earlier releases check in the opposite order."""
        return self.number >= (3, 0)

    @property
    def keeps_remote_segment_at_its_limit(self) -> bool:
        """3.9 deletes it when it is exactly retention.ms old. Releases between get that earlier date."""
        return self.number >= (4, 3)

    @property
    def can_delay_uploads(self) -> bool:
        return self.number >= (4, 4)

    @property
    def dynamic_setting_resets_hours(self) -> bool | None:
        """Whether any dynamic log setting makes the broker forget its file's minutes and hours (KAFKA-17584).

        None for the releases in which that depends on the third number.
        """
        if self.number[:2] in ((3, 7), (3, 8)):
            known: dict[ReleaseNumber, bool] = {(3, 7, 0): True, (3, 7, 2): False, (3, 8, 1): False}
            return known.get(self.number)
        return (1, 1) <= self.number < (3, 7)

    # Compaction

    @property
    def cleaner_stops_at_high_watermark(self) -> bool:
        return self.number >= (3, 1)

    @property
    def has_delete_horizons(self) -> bool:
        """A batch says when its tombstones may go. Earlier releases go by file times."""
        return self.number >= (3, 1)

    # Replication

    @property
    def caps_min_isr_at_replicas(self) -> bool:
        """Earlier releases refuse acks=all if min.insync.replicas is above the replication factor."""
        return self.number >= (3, 7)

    # Consumer groups

    @property
    def consumers_may_commit_to_zookeeper(self) -> bool:
        return self.number < (2, 0)

    @property
    def keeps_commits_while_subscribed(self) -> bool:
        return self.number >= (2, 1)

    # Tools

    @property
    def tools_through_zookeeper(self) -> list[str]:
        """Those that cannot yet do their work on topics through a broker."""
        since = {"topics": (2, 2), "configs": (2, 5), "reassign-partitions": (2, 6)}
        return [tool for tool, first in since.items() if self.number < first]

    @property
    def tools_read_pipes(self) -> bool:
        """Those of 2.4 take /dev/stdin for an empty file, and those of 2.8 do not. A real file suits all."""
        return self.number >= (2, 8)

    @property
    def has_get_offsets_script(self) -> bool:
        """Before it there is only the class GetOffsetShell, which cannot log in."""
        return self.number >= (3, 0)

    # Starting

    def predates(self, other: "Release") -> bool:
        """A bug-fix release adds no metadata.version, so the third number does not count."""
        return self.number[:2] < other.number[:2]

    @property
    def is_chosen(self) -> bool:
        """Whether a person named it. It may then differ from the one that wrote the files."""
        return self.source in ("flag", "image")

    @property
    def formatter_compares_cluster_ids(self) -> bool:
        """Earlier releases of kafka-storage pass over a log dir that is formatted, whatever its id."""
        return self.number >= (3, 7)

    @property
    def may_have_wrapped_cluster_id(self) -> bool:
        """The image of 3.7.0 formats with Some(ID), and the files do not tell it from 3.7.1."""
        return self.number == (3, 7)

    @property
    def may_elect_a_lone_candidate_twice(self) -> bool:
        """It exits on the second time. The first is saved, so the next start succeeds."""
        return (3, 0) <= self.number < (4, 0)

    @property
    def trusts_voters_in_quorum_state(self) -> bool:
        """It exits if the configured voters differ from them. It discards a file that it cannot parse."""
        return self.number < (3, 8)

    @property
    def has_leader_epochs(self) -> bool:
        """In earlier releases, a follower that starts truncates its log to its high watermark."""
        return self.number >= (0, 11)

    @property
    def runs_with_kraft(self) -> bool:
        return self.number >= (2, 8)

    @property
    def runs_with_zookeeper(self) -> bool:
        return self.number < (4, 0)

    @property
    def oldest_metadata_version(self) -> int:
        """The lowest level that it can read (MetadataVersion.MINIMUM_VERSION)."""
        return 7 if self.number >= (4, 0) else 1

    @property
    def checks_bootstrap_version_at_start(self) -> bool:
        """Later releases check the level in bootstrap.checkpoint only when they begin a new cluster."""
        return (3, 3) <= self.number < (4, 0)

    @property
    def may_check_bootstrap_version_at_start(self) -> bool:
        """4.0.0 still does, and "4.0" may mean that release."""
        return self.number in ((4, 0), (4, 0, 0))

    @property
    def has_dynamic_quorums(self) -> bool:
        return self.number >= (3, 9)

    @property
    def rebuilds_missing_indexes(self) -> bool:
        """Some earlier releases, such as 0.9 and 1.1, create an empty index instead."""
        return self.number >= (2, 3)

    @property
    def rebuilds_damaged_indexes(self) -> bool:
        """Earlier releases refuse to start instead."""
        return self.number >= (0, 9)

    @property
    def loads_damaged_segments_as_today(self) -> bool:
        """Earlier releases may start on a segment that stops a later one."""
        return self.number >= (0, 10)

    @property
    def parses_all_segment_file_names(self) -> bool:
        """Earlier releases read an offset only from the names of .log files."""
        return self.number >= (0, 11)

    @property
    def takes_failed_log_dirs_offline(self) -> bool:
        return self.number >= (1, 0)

    @property
    def checks_every_index_at_start(self) -> bool:
        return self.number < (2, 3)

    @property
    def recovers_swap_files(self) -> bool:
        """It rebuilds the indexes of each .swap log. Later releases only rename the files."""
        return self.number < (3, 0)

    @property
    def sets_aside_folders_without_topic_id(self) -> bool:
        return self.number >= (3, 7)
