"""The options and the exit status of `segments replicas`."""

from logparse.answers import Answers
from logparse.broker.purposes import Purpose
from logparse.cli import conditions
from logparse.cli.fail_on import Condition, exit_if, fail_on_option
from logparse.cli.invocation import Invocation
from logparse.cli.options import inspecting
from logparse.features.replicas import rows, text


@inspecting("replicas")
@fail_on_option("behind", "diverged")
def command(run: Invocation, fail_on: list[Condition]) -> None:
    """Do the copies of each partition agree?

    Give the log dirs of several brokers. It says which copy is the best, where the others diverge,
    and what each would drop on rejoining. With --deep it also compares the CRC of every batch.

    \b
      segments replicas broker-1.tar.gz broker-2.tar.gz broker-3.tar.gz
      segments replicas /mnt/brokers --topic orders --deep
    """
    answers = Answers(run.inspect(Purpose.COMPARING if run.request.deep else Purpose.STATE))
    inspection, replicas = answers.inspection, answers.replicas
    run.answer(
        inspection,
        body=lambda: rows.body(replicas),
        table_rows=lambda: map(rows.partition_row, replicas.partitions),
        draw=lambda say: text.draw(say, replicas, is_narrowed=bool(run.request.filters)),
        findings=() if run.format == "table" else replicas.findings,  # the screen has them
    )
    judges = {"behind": conditions.behind, "diverged": conditions.diverged}
    unseen = inspection.unseen
    if any(replica_set.unseen_brokers for replica_set in replicas.partitions):
        unseen.append("Some replicas are on brokers that were not read.")
    exit_if(fail_on, answers, judges, [*inspection.findings, *replicas.findings], lambda _: unseen)
