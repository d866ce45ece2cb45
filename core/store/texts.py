"""Texts that wait for the worker to score them. Each is deleted once its answer is taken."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sitelens.core.errors import ModelError, WorkerError
from sitelens.core.records.scan import TextCheck
from sitelens.core.settings import Settings
from sitelens.core.store.database import Store, dump, parse


@contextmanager
def queued(store: Store, texts: Sequence[str], settings: Settings) -> Iterator[tuple[int, int]]:
    """Queue the texts for the length of the block, and give their first and last IDs."""
    with store.write_transaction() as db:
        db.executemany(
            "INSERT INTO checks (settings, text) VALUES (?, ?)",
            [(dump(settings), text) for text in texts],
        )
        last = db.execute("SELECT max(id) FROM checks").fetchone()[0]
    ids = (last - len(texts) + 1, last)
    try:
        yield ids
    finally:
        with store.write_transaction() as db:
            db.execute("DELETE FROM checks WHERE id BETWEEN ? AND ?", ids)


def answers(store: Store, ids: tuple[int, int]) -> list[TextCheck] | None:
    """All the answers, or None while any is missing."""
    mine = "FROM checks WHERE id BETWEEN ? AND ?"
    with store.read_transaction() as db:
        kept, done, error = db.execute(
            f"SELECT count(*), total(answer NOT NULL), max(error) {mine}", ids
        ).fetchone()
        if error:
            raise ModelError(error)
        if kept <= ids[1] - ids[0]:
            raise WorkerError("The worker was restarted while it scored these texts; try again.")
        if done < kept:
            return None
        rows = db.execute(f"SELECT answer {mine} ORDER BY id", ids)
        return [parse(TextCheck, row["answer"]) for row in rows]


def drop_answered(store: Store) -> None:
    """Delete answers that nobody collected, because the process that asked was killed."""
    with store.write_transaction() as db:
        db.execute("DELETE FROM checks WHERE answer NOT NULL OR error NOT NULL")


def waiting(store: Store, limit: int) -> list[tuple[int, str, Settings]]:
    with store.read_transaction() as db:
        rows = db.execute(
            "SELECT * FROM checks WHERE answer IS NULL AND error IS NULL ORDER BY id LIMIT ?",
            (limit,),
        )
        return [(row["id"], row["text"], parse(Settings, row["settings"])) for row in rows]


def answer(store: Store, check_id: int, check: TextCheck) -> None:
    with store.write_transaction() as db:
        db.execute("UPDATE checks SET answer = ? WHERE id = ?", (dump(check), check_id))


def fail(store: Store, check_id: int, error: str) -> None:
    with store.write_transaction() as db:
        db.execute("UPDATE checks SET error = ? WHERE id = ?", (error, check_id))
