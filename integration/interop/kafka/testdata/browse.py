"""Browses and previews a topic as Superset does, through SQLAlchemy and PyHive. Its argument is the server's port."""

import sys

import sqlalchemy


def main(port: str) -> None:
    engine = sqlalchemy.create_engine(f"hive://ada@127.0.0.1:{port}")
    with engine.connect() as connection:
        inspector = sqlalchemy.inspect(connection)
        print("schemas:", *inspector.get_schema_names())
        print("tables:", *inspector.get_table_names("kafka_snapshot"))
        for schema in ["kafka", "kafka_snapshot"]:
            print(schema, "columns:", *[column["name"] for column in inspector.get_columns("web-app.logs", schema)])
        print("exists:", inspector.has_table("web-app.logs", "kafka"), inspector.has_table("web-app.gone", "kafka"))

        snapshots = sqlalchemy.MetaData(schema="kafka_snapshot")
        logs = sqlalchemy.Table("web-app.logs", snapshots, autoload_with=connection)
        # PyHive cannot spell a column of a table that has a dot in its name.
        preview = sqlalchemy.select(sqlalchemy.text("*")).select_from(logs).limit(200)
        print("preview:", *[row.value for row in connection.execute(preview)])
        lag = "SELECT sum(lag) FROM kafka_info.consumer_groups WHERE group_id = 'stopped'"
        print("lag:", connection.exec_driver_sql(lag).scalar())


if __name__ == "__main__":
    main(sys.argv[1])
