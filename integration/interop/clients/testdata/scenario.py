"""Plays the client scenario with a Python client.

The arguments are its name, a transport and a port; the SQL is in the environment.
"""

import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

SETTINGS = {"tailgate.fetch.timeout": os.environ["FETCH_TIMEOUT"]}
PERSON = (1, "O'Neil é😀", 'a"b')


def sql(name: str) -> str:
    return os.environ["SQL_" + name]


def say(step: str, outcome: object) -> None:
    print(f"@{step}: {outcome}", flush=True)


def text(rows: Iterable[Iterable[Any]]) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, bytes):
            # impyla leaves nested values undecoded.
            return value.decode() if value.startswith((b"[", b"{")) else value.hex()
        return str(value).lower() if isinstance(value, bool) else "null" if value is None else str(value)

    return ";".join("|".join(map(cell, row)) for row in rows)


def failure(call: Callable[[], object]) -> str:
    try:
        call()
    except Exception as error:
        cause = getattr(error, "orig", error).args[0]
        status = getattr(cause, "status", None)
        return (f"{status.sqlState} {status.errorCode} {status.errorMessage}" if status else str(cause)).splitlines()[0]
    return "none"


def count_in_order(rows: Iterable[Any]) -> int:
    return sum(tuple(row) == (i, f"row {i}") for i, row in enumerate(rows))


def read_stream(cursor: Any, cancel: Callable[[], object]) -> None:
    cursor.execute(sql("STREAM"))
    say("timeout", failure(cursor.fetchone))
    rows: list[Any] = []
    outcome = "Fetch timed out"
    while "Fetch timed out" in outcome:
        outcome = failure(lambda: rows.append(cursor.fetchone()))
    say("resumed", outcome)
    say("stream", text(rows))
    cancel()
    say("cancelled", "")
    sys.stdin.read()


def play(cursor: Any, browse: Callable[[], None], cancel: Callable[[], object]) -> None:
    def query(statement: str) -> list[Any]:
        cursor.execute(statement)
        return cursor.fetchall()

    def change(statement: str, parameters: Any = None) -> None:
        cursor.execute(statement, parameters)
        assert cursor.description is None, f"a result set from {statement}"

    change("CREATE DATABASE shop")
    change("USE shop")
    say("session", text(query(sql("SESSION"))))
    change(sql("DDL"))
    change("INSERT INTO TABLE people VALUES (%s, %s, array(%s))", PERSON)
    say("inserted", text(query("SELECT * FROM people")))
    say("types", text(query(sql("TYPES"))))
    browse()
    say("error", failure(lambda: query(sql("ERROR"))))
    say("large", count_in_order(query(sql("LARGE"))))
    read_stream(cursor, cancel)


def with_pyhive(transport: str, port: int) -> None:
    from pyhive import hive

    options = {"sasl": {}, "nosasl": {"auth": "NOSASL"}, "http": {"scheme": "http"}}[transport]
    cursor = hive.connect("127.0.0.1", port, username="ada", configuration=SETTINGS, **options).cursor()

    def browse() -> None:
        cursor.execute("SHOW TABLES IN `shop`")
        say("tables", text(cursor.fetchall()))
        cursor.execute("DESCRIBE shop.people")
        say("columns", text((name, kind.upper()) for name, kind, _ in cursor.fetchall()))

    play(cursor, browse, cursor.cancel)


def with_impyla(transport: str, port: int) -> None:
    import sqlalchemy
    from impala import dbapi

    options = {
        "sasl": {"auth_mechanism": "PLAIN", "password": "secret"},
        "nosasl": {},
        "http": {"auth_mechanism": "PLAIN", "password": "secret", "use_http_transport": True},
    }[transport]
    cursor = dbapi.connect("127.0.0.1", port, user="ada", **options).cursor(user="ada", configuration=SETTINGS)

    def browse() -> None:
        cursor.get_tables("shop")
        say("tables", text([row[2]] for row in cursor.fetchall()))
        say("columns", text(cursor.get_table_schema("people", "shop")))
        inspector = sqlalchemy.inspect(sqlalchemy.create_engine(f"impala://127.0.0.1:{port}/shop"))
        found = [
            cursor.ping(),
            cursor.table_exists("people"),
            cursor.database_exists("nope"),
            inspector.has_table("people"),
        ]
        say("metadata", text([found]))

    play(cursor, browse, cursor.cancel_operation)


def with_sqlalchemy(transport: str, port: int) -> None:
    import pandas
    import sqlalchemy

    scheme = {"sasl": "hive", "http": "hive+http"}[transport]
    engine = sqlalchemy.create_engine(f"{scheme}://ada@127.0.0.1:{port}", connect_args={"configuration": SETTINGS})
    with engine.connect() as connection:
        run = connection.exec_driver_sql
        assert not run("CREATE DATABASE shop").returns_rows
        assert not run("USE shop").returns_rows
        say("session", text(run(sql("SESSION"))))
        assert not run(sql("DDL")).returns_rows
        insert = sqlalchemy.text("INSERT INTO TABLE people VALUES (:id, :name, array(:tag))")
        assert not connection.execute(insert, dict(zip(["id", "name", "tag"], PERSON, strict=True))).returns_rows
        people = sqlalchemy.Table("people", sqlalchemy.MetaData(), schema="shop", autoload_with=connection)
        say("inserted", text(connection.execute(people.select().where(people.c.name == PERSON[1]))))
        say("types", text(run(sql("TYPES"))))

        inspector = sqlalchemy.inspect(connection)
        say("tables", text([inspector.get_table_names("shop")]))
        say("columns", text((column["name"], column["type"]) for column in inspector.get_columns("people", "shop")))
        times = pandas.to_datetime(["2024-02-29 01:02:03.5", None])
        frame = pandas.DataFrame({"n": [1, 2], "x": [0.1, None], "s": ["it's", None], "at": times})
        for _ in range(2):
            frame.to_sql("frame", connection, schema="shop", index=False, method="multi", if_exists="replace")
        pandas.testing.assert_frame_equal(
            pandas.read_sql_table("frame", connection, schema="shop"), frame, check_dtype=False
        )
        say("metadata", text([inspector.get_schema_names(), [inspector.has_table("nope", "shop")]]))

        say("error", failure(lambda: run(sql("ERROR"))))
        say("large", count_in_order(pandas.read_sql(sql("LARGE"), connection).itertuples(index=False)))
        # SQLAlchemy closes a result at its first error, and has no cancel.
        cursor = connection.connection.cursor()
        read_stream(cursor, cursor.cancel)


{"pyhive": with_pyhive, "impyla": with_impyla, "sqlalchemy": with_sqlalchemy}[sys.argv[1]](
    sys.argv[2], int(sys.argv[3])
)
