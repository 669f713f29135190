"""Calls that studies once shared go to each study that has the answer, so no grade changes."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from model_runs.judging.models import JudgeCall
from studies import design
from studies.models import Block, Study
from studies.protocol.presets import preset
from tests.support.answering import exported, model


def test_shared_calls_are_copied_to_their_studies(transactional_db, study, judge, chat):
    second = Study.objects.create(slug="second", title="second")
    block = Block(study=second, item_set=study.blocks.get().item_set)
    design.save_block(block, preset("confidence"))
    model(study, "both", ocean="Pacific no. 0"), model(study, "one", ocean="Pacific no. 1")
    model(second, "both", ocean="Pacific no. 0")
    judge()
    times = set(JudgeCall.objects.values_list("created_at"))
    MigrationExecutor(connection).migrate([("judging", "0002_jobs")])
    call_command("migrate", verbosity=0)

    assert [JudgeCall.objects.filter(study=each).count() for each in (study, second)] == [2, 1]
    assert set(JudgeCall.objects.values_list("created_at")) == times
    judge(study="second")
    assert (exported(second), len(chat.requests)) == ({"both": True}, 2)
