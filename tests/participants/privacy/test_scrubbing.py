"""What is left of an erased person in the files of a real PostgreSQL."""

import psycopg

from tests.support.sites import Site, query

ERASE = """
from participants.privacy.erasure import erase
from studies.models import Respondent
erase(Respondent.objects.get(name="erased-name"))
"""
SCRUB = "from participants.privacy.scrubbing import scrub_soon; scrub_soon()"


def test_their_text_leaves_the_tables_indexes_and_statistics(postgres, tmp_path):
    rows = [
        f"{who}-name,human,lab,q{n},{who}-answer,1" for who in ("kept", "erased") for n in range(50)
    ]
    (tmp_path / "t.csv").write_text(
        "respondent,kind,cohort,item,answer,correct\n" + "\n".join(rows)
    )
    with Site(tmp_path / "site", postgres.new_database()) as site:

        def held():
            query(site, "CHECKPOINT")
            ((number,),) = query(
                site, "SELECT oid FROM pg_database WHERE datname = current_catalog"
            )
            files = (postgres.folder / "data" / "base" / str(number)).iterdir()
            content = b"".join(file.read_bytes() for file in files)
            texts = ("kept-answer", "erased-answer", "erased-name", "erased-reason")
            return [text for text in texts if text.encode() in content]

        site.yoked("import-results", tmp_path / "t.csv", "--study", "lab")
        query(site, "DELETE FROM studies_auditentry")  # so that the erasure empties a table
        query(
            site,
            "INSERT INTO studies_auditentry (study_id, actor, action, detail, respondent_id, "
            "created_at) SELECT (SELECT min(id) FROM studies_study), '', 'exclusion', "
            "'erased-reason', id, now() FROM studies_respondent, generate_series(1, 3) "
            "WHERE name = 'erased-name'",
        )
        query(site, "ANALYZE")
        with psycopg.connect(site.env["DATABASE_URL"]) as backup:
            backup.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            backup.execute("SELECT 1")
            site.yoked("shell", "-c", ERASE)
            assert len(held()) == 4
            assert query(site, "SELECT scrubbed FROM participants_erasure") == [(False,)]
        site.yoked("shell", "-c", SCRUB)
        assert held() == ["kept-answer"]
        assert query(site, "SELECT scrubbed FROM participants_erasure") == [(True,)]
