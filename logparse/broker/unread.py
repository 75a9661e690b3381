"""The findings that mean that a part of the input was not read, each with the sentence that says so."""

from logparse.findings.codes import Code

GAPS = {
    Code.BAD_ARCHIVE: "Only a part of the archive could be read.",
    Code.ARCHIVE_OVER_LIMIT: "Only a part of the archive could be read.",
    Code.LOGS_LEFT_OUT: "The archive lacks some .log files.",
    Code.UNREADABLE: "Some files could not be read.",
    Code.BAD_MANIFEST: "Some files could not be read.",
    Code.GIT_LFS_POINTER: "Some files could not be read.",
    Code.NOT_A_FILE: "Some files could not be read.",
    Code.TOO_DEEP: "Some folders were too deep to be searched.",
    Code.METADATA_INCOMPLETE: "The metadata log is incomplete, so topic settings may be missing.",
    Code.BAD_CHECKPOINT: "A checkpoint file could not be parsed.",
}
