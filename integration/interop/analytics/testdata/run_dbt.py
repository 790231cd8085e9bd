"""Builds the project in dbt/ twice, the second time from other seeds, and prints what dbt and the tables then say.

Usage: PORT=10009 run_dbt.py [options of dbt build]. It works in the current directory, which should be empty.
"""

import os
import shutil
import sys
from pathlib import Path

from dbt.cli.main import dbtRunner
from pyhive import hive

# The days that each run gives to the microbatch model.
EVENT_TIMES = {1: ("2024-02-28", "2024-03-01"), 2: ("2024-02-29", "2024-03-02")}

# This snapshot stamps its rows with the time of the run, so only whether they are current can be compared.
QUERIES = {"orders_by_check": "select id, amount, tags, dbt_valid_to is null from dbt_shop.orders_by_check"}


def dbt(*arguments):
    """Runs a command of dbt's, and returns its result. A node that fails is part of that."""
    outcome = dbtRunner().invoke([*arguments, "--quiet", "--no-use-colors"])
    if outcome.exception:
        raise outcome.exception
    return outcome.result


def print_rows(run, node):
    connection = hive.connect("127.0.0.1", int(os.environ["PORT"]), username="ada")
    cursor = connection.cursor()
    cursor.execute(QUERIES.get(node.name, f"select * from {node.relation_name}"))
    for row in cursor.fetchall():
        print(f"@{node.name} {run} row:", " | ".join("NULL" if value is None else str(value) for value in row))
    connection.close()


def build(run):
    start, end = EVENT_TIMES[run]
    for result in dbt("build", "--event-time-start", start, "--event-time-end", end, *sys.argv[1:]):
        print(f"@{result.node.name} {run} status: {result.status}")
        is_stored = getattr(result.node, "relation_name", None) is not None
        if is_stored and result.status not in ("error", "skipped"):
            print_rows(run, result.node)


def generate_docs(run):
    catalog = dbt("docs", "generate", "--no-compile")
    for table in catalog.nodes.values():
        columns = ", ".join(f"{column.name} {column.type}" for column in table.columns.values())
        print(f"@{table.metadata.name} {run} docs: {table.metadata.type} of {columns}")


shutil.copytree(Path(__file__).parent / "dbt", ".", dirs_exist_ok=True)
build(1)
generate_docs(1)
shutil.copytree("second_seeds", "seeds", dirs_exist_ok=True)
build(2)
generate_docs(2)
