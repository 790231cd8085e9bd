"""Uses Superset through the REST API that its pages call, with no web server, and prints what they would show.

Usage: PORT=10009 run_superset.py [--no-streams]. It needs the tables of superset.sql, and works in the current
directory, which should be empty.
"""

import json
import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

os.environ["SUPERSET_HOME"] = os.getcwd()
os.environ["SUPERSET_CONFIG_PATH"] = str(Path(__file__).parent / "superset_config.py")

COUNT = {"expressionType": "SQL", "sqlExpression": "COUNT(*)", "label": "count"}
TOTAL = {"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "amount"}, "label": "total"}


class Browser:
    """An administrator who is logged in to a new Superset."""

    def __init__(self):
        from superset import db, security_manager
        from superset.app import create_app

        app = create_app()
        with app.app_context():
            # Superset's migrations would make the same tables, but slowly.
            security_manager.user_model.metadata.create_all(db.engine)
            role = security_manager.add_role("Admin")
            security_manager.add_user("ada", "Ada", "L", "ada@example.invalid", role, "secret")
        self.client = app.test_client()
        self.headers = {}
        token = self.post("security/login", username="ada", password="secret", provider="db")["access_token"]
        self.headers = {"Authorization": f"Bearer {token}"}

    def get(self, path, **query):
        return self.read(self.client.get(f"/api/v1/{path}", query_string=query, headers=self.headers))

    def post(self, path, **body):
        return self.read(self.client.post(f"/api/v1/{path}", json=body, headers=self.headers))

    @staticmethod
    def read(response):
        if response.status_code >= 300:
            raise RuntimeError(f"{response.request.path}: {response.status}: {response.text}")
        return response.json


class Connection:
    """A database in Superset. Each method does what one of its pages does."""

    def __init__(self, browser, name, settings):
        self.browser = browser
        self.name = name
        extra = {"engine_params": {"connect_args": {"configuration": settings}}}
        uri = f"hive://ada@127.0.0.1:{os.environ['PORT']}/default"
        self.id = browser.post("database/", database_name=name, sqlalchemy_uri=uri, extra=json.dumps(extra))["id"]

    def show(self, step, values):
        print(f"@{self.name} {step}:", "; ".join(values))

    def pick_tables(self, schema):
        assert schema in self.browser.get(f"database/{self.id}/schemas/")["result"]
        tables = self.browser.get(f"database/{self.id}/tables/", q=f"(schema_name:{schema})")["result"]
        self.show(f"tables in {schema}", (f"{table['type']} {table['value']}" for table in tables))

    def preview(self, schema, table, *shown_columns):
        metadata = self.browser.get(f"database/{self.id}/table_metadata/", schema=schema, name=table)
        self.browser.get(f"database/{self.id}/table_metadata/extra/", schema=schema, name=table)
        self.show(f"columns of {table}", (f"{column['name']} {column['type']}" for column in metadata["columns"]))
        result = self.browser.post("sqllab/execute/", database_id=self.id, schema=schema, sql=metadata["selectStar"])
        rows = (" ".join(str(row[name]) for name in shown_columns) for row in result["data"])
        self.show(f"preview of {table}", sorted(rows))

    def add_dataset(self, schema, table):
        return self.browser.post("dataset/", database=self.id, schema=schema, table_name=table)["id"]

    def chart(self, step, dataset, **query):
        try:
            answer = self.browser.post("chart/data", datasource={"id": dataset, "type": "table"}, queries=[query])
        except RuntimeError as error:
            self.show(step, [str(error).strip()])
            return
        rows = answer["result"][0]["data"]
        self.show(step, sorted(" ".join(spell(name, value) for name, value in row.items()) for row in rows))

    def chart_each_grain(self, dataset, column):
        for grain, _ in self.browser.get(f"dataset/{dataset}")["result"]["time_grain_sqla"]:
            axis = {"columnType": "BASE_AXIS", "sqlExpression": column, "label": "axis", "timeGrain": grain}
            self.chart(f"{column} by {grain}", dataset, columns=[axis], metrics=[COUNT])


def spell(column, value):
    """Spells a value of a chart. A time axis comes in milliseconds."""
    if column == "axis" and isinstance(value, float):
        return datetime.fromtimestamp(value / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%S")
    return str(value)


def use_tables(connection):
    connection.pick_tables("bi")
    connection.preview("bi", "sales", "id", "amount", "sold_at")
    connection.preview("bi", "visits", "page", "day")
    sales = connection.add_dataset("bi", "sales")
    connection.chart_each_grain(sales, "sold_at")
    connection.chart_each_grain(sales, "sold_on")
    filters = [
        {"col": "sold_at", "op": "TEMPORAL_RANGE", "val": "2024-01-01 : 2024-12-01"},
        {"col": "city", "op": "IN", "val": ["Oslo", "Paris"]},
    ]
    connection.chart("top city", sales, columns=["city"], metrics=[TOTAL], filters=filters,
                     orderby=[[TOTAL, False]], row_limit=1)


def use_streams(connection):
    connection.pick_tables("kafka")
    connection.pick_tables("live")
    connection.preview("kafka", "web-shop.orders", "offset", "value")
    topic = connection.add_dataset("kafka", "web-shop.orders")
    day = {"columnType": "BASE_AXIS", "sqlExpression": "timestamp", "label": "axis", "timeGrain": "P1D"}
    connection.chart("records by day", topic, columns=[day], metrics=[COUNT])
    connection.chart("materialized view", connection.add_dataset("live", "totals"), columns=["city"], metrics=[TOTAL])


def use(browser, name):
    connection = Connection(browser, name, {"tailgate.dialect": "spark", "tailgate.stream.mode": "snapshot"})
    use_tables(connection)
    if "--no-streams" not in sys.argv:
        use_streams(connection)


def main():
    browser = Browser()
    use(browser, "hive")

    # These can be imported only once the app exists.
    from superset.db_engine_specs.spark import SparkEngineSpec
    from superset.models.core import Database

    # Both specs claim hive://, and Superset always takes Hive's.
    with mock.patch.object(Database, "db_engine_spec", SparkEngineSpec):
        use(browser, "spark")


main()
