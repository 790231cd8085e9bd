"""Says who each login is, and how many rows it gets.

The arguments: a port, an authority's file, and each login as JSON.
"""

import json
import os
import ssl
import sys
from typing import Any

from impala import dbapi
from pyhive import hive
from thrift.transport.THttpClient import THttpClient

PORT, AUTHORITY = int(sys.argv[1]), sys.argv[2]


def open_cursor(client: str, options: dict[str, Any]) -> Any:
    if client == "impyla":
        settings = options.pop("configuration", None)
        connection = dbapi.connect(
            "localhost", PORT, use_ssl=True, ca_cert=AUTHORITY, verify_cert=True, retries=1, **options
        )
        return connection.cursor(user="root", configuration=settings)
    if "certificate" in options:
        context = ssl.create_default_context(cafile=AUTHORITY)
        context.load_cert_chain(options["certificate"])
        transport = THttpClient(f"https://localhost:{PORT}/", ssl_context=context)
        return hive.connect(thrift_transport=transport, username="root").cursor()
    if "scheme" in options:
        os.environ["SSL_CERT_FILE"] = AUTHORITY
        options.update(ssl_cert="required", auth="BASIC")
    return hive.connect("localhost", PORT, **options).cursor()


for index, argument in enumerate(sys.argv[3:]):
    login = json.loads(argument)
    try:
        cursor = open_cursor(login.pop("client"), login)
        cursor.execute("SELECT current_user() FROM range(3)")
        rows = cursor.fetchall()
        print(f"@{index}: {rows[0][0]} {len(rows)}")
    except Exception as error:
        print(f"@{index}: {error!r}")
