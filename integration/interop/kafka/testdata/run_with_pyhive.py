"""Runs the statements in the arguments, after HOST:PORT, with PyHive. Prints each row as comma-separated values."""

import sys

from pyhive import hive


def main(address: str, statements: list[str]) -> None:
    host, port = address.rsplit(":", 1)
    with hive.connect(host, int(port), username="ada") as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
            for row in cursor.fetchall():
                print(*row, sep=",")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
