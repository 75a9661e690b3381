"""`segments plan` as JSON and CSV."""

from collections.abc import Iterator
from dataclasses import asdict

from logparse.advice import actions
from logparse.advice.shell import delete_records_file, reassignment_file
from logparse.features.plan.planner import Plans
from logparse.features.plan.steps import Step
from logparse.features.plan.tasks import as_batches
from logparse.output.advice import advice_fields, advice_row
from logparse.output.rows import Row, about


def step_row(step: Step, number: int | None = None) -> Row:
    return {
        **about(step.partition),
        "kind": step.kind,
        "bytes": step.size_bytes,
        "allocated_bytes": step.allocated_bytes,
        "offset": step.offset,
        "log_start_offset_after": step.log_start_offset_after,
        "victims": [asdict(victim) for victim in step.victims],
        "settled_by": next(iter(step.settled_by), None),
        **advice_fields(step.advice),
        "step": number,
        "newest_lost_ms": step.newest_lost_ms,
        "last_resorts": list(step.last_resorts),
    }


def step_rows(answer: Plans) -> Iterator[Row]:
    for number, task in enumerate(answer.tasks, start=1):
        yield from (step_row(step, number) for step in task.steps)


def _batch_row(answer: Plans, numbers: list[int]) -> Row:
    wanted = [task.advice.wanted for task in (answer.tasks[number - 1] for number in numbers) if task.advice]
    requests = [action for action in wanted if isinstance(action, actions.DeleteRecords)]
    moves = [action for action in wanted if isinstance(action, actions.MoveReplica)]
    return {
        "steps": numbers,
        "cluster_id": answer.tasks[numbers[0] - 1].cluster_id,
        "delete_records": delete_records_file(requests) if requests else None,
        "reassignment": reassignment_file(moves) if moves else None,
    }


def body(answer: Plans) -> Row:
    plans = [
        {
            "broker_id": plan.broker.id,
            "wanted_bytes": plan.wanted_bytes,
            "freed_bytes": plan.freed_bytes,
            "reached": plan.is_reached,
        }
        for plan in answer.plans
    ]
    return {
        "reached": answer.is_reached,
        "coverage": answer.coverage.as_row(),
        "share_coverage": answer.share_coverage.as_row(),
        "plans": plans,
        "steps": step_rows(answer),
        "commands": (
            {**_batch_row(answer, numbers), "advice": advice_row(advice)}
            for numbers, advice in as_batches(answer.tasks)
        ),
        "offers": (
            {
                "kind": offer.kind,
                "topics": sorted({partition.topic for partition in offer.partitions}),
                "most_bytes": offer.most_bytes,
                **advice_fields(offer.advice),
            }
            for offer in answer.offers
        ),
        "withheld": (step_row(step) for plan in answer.plans for step in plan.withheld),
        "unseen": answer.unseen,
    }
