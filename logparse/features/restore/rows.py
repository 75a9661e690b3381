"""A restore as JSON."""

from logparse.features.restore.model import Filling, GroupMove, Restoration
from logparse.output.advice import advice_fields
from logparse.output.manifest import gap_row
from logparse.output.rows import Row


def _partition_row(filling: Filling) -> Row:
    survey = filling.survey
    return {
        "partition": filling.partition,
        "records": survey.records,
        "present_records": filling.present,
        "size_bytes": survey.size_bytes,
        "first_offset": filling.first_offset,
        "end_offset": filling.end_offset,
        "complete": survey.is_complete,
        "gaps": list(map(gap_row, survey.gaps)),
        "doubts": list(survey.log.doubts),
    }


def _group_row(move: GroupMove) -> Row:
    commits = [each._asdict() for each in move.commits]
    return {"group": move.group, "status": move.status, "commits": commits, **advice_fields(move.advice)}


def body(result: Restoration) -> Row:
    plan = result.plan
    return {
        "topic": plan.source.topic,
        "topic_id": plan.source.topic_id,
        "into": plan.target.name,
        "state": plan.state,
        "executed": result.is_executed,
        "complete": result.is_complete,
        "obstacles": plan.obstacles,
        "remarks": plan.remarks,
        "records": plan.records,
        "written_records": result.written,
        "partition_count": plan.partitions,
        "replicas": plan.replicas,
        "settings": dict(plan.lasting),
        "held_settings": plan.held_values,
        "partitions": list(map(_partition_row, plan.fillings)),
        "absent_partitions": plan.absent_partitions,
        "groups": list(map(_group_row, plan.groups)),
        "end_of_hold": {"loss": plan.loss.summary, **advice_fields(result.end_of_hold)},
    }
