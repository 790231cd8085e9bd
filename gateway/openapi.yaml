openapi: 3.0.3
info:
  title: Tailgate admin API
  version: "1"
  description: >
    People see and stop their own work, and admins everyone's. Another user's work is not found.
    An id in a path may be cut to its first eight characters. Later releases may add fields.
servers:
  - url: /api/v1
security:
  - basic: []
  - bearer: []
  - {}
paths:
  /me:
    get:
      operationId: me
      summary: Who is asking
      responses:
        "200": {description: The caller, content: {application/json: {schema: {$ref: "#/components/schemas/Me"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /overview:
    get:
      operationId: overview
      summary: The whole server's counts
      responses:
        "200": {description: The counts, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /sessions:
    get:
      operationId: listSessions
      summary: Open sessions, the oldest first
      responses:
        "200": {description: The sessions, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Session"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /sessions/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    delete:
      operationId: closeSession
      summary: Close a session and stop its work
      responses:
        "204": {description: Its engines have let go}
        default: {$ref: "#/components/responses/Problem"}
  /operations:
    get:
      operationId: listOperations
      summary: Operations that their clients have not closed, the oldest first
      responses:
        "200": {description: The operations, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Operation"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /operations/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: showOperation
      summary: One operation, with its log
      responses:
        "200": {$ref: "#/components/responses/Operation"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: closeOperation
      summary: Cancel an operation and forget it
      responses:
        "204": {description: Its engine has let go}
        default: {$ref: "#/components/responses/Problem"}
  /operations/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: cancelOperation
      summary: Cancel an operation, whose client is told by whom
      responses:
        "200": {$ref: "#/components/responses/Operation"}
        default: {$ref: "#/components/responses/Problem"}
  /operations/{id}/force:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: forceOperation
      summary: Cancel an operation, and end its worker process if it does not stop. That fails all other statements in the worker. Only for admins
      responses:
        "200": {$ref: "#/components/responses/Operation"}
        default: {$ref: "#/components/responses/Problem"}
  /engines:
    get:
      operationId: listEngines
      summary: The engines that the caller may use, with their health as of at most three seconds ago
      responses:
        "200": {description: The engines, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Engine"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /engines/{name}/backends:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    post:
      operationId: setBackendMode
      summary: Drain, mask or restore a backend, on this replica and until it restarts. Only for admins
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [address, mode]
              properties:
                address: {type: string}
                mode: {$ref: "#/components/schemas/Mode"}
      responses:
        "204": {description: The mode is set}
        default: {$ref: "#/components/responses/Problem"}
  /sql/open:
    post:
      operationId: openSession
      summary: Open a session, which expires after five minutes with no call
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                settings: {type: object, additionalProperties: {type: string}, description: As in OpenSession, example: {tailgate.engine: local}}
      responses:
        "200": {$ref: "#/components/responses/Opened"}
        default: {$ref: "#/components/responses/Problem"}
  /sql/ping:
    post:
      operationId: pingSession
      summary: Keep a session open
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [session], properties: {session: {$ref: "#/components/schemas/Handle"}}}}}
      responses:
        "200": {description: The session, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /sql/execute:
    post:
      operationId: execute
      summary: Start one statement
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [session, sql], properties: {session: {$ref: "#/components/schemas/Handle"}, sql: {type: string}}}
      responses:
        "200": {$ref: "#/components/responses/Opened"}
        default: {$ref: "#/components/responses/Problem"}
  /sql/catalog:
    post:
      operationId: browse
      summary: Start to list the schemas, a schema's tables or a table's columns, in the columns of JDBC's metadata
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [session]
              properties: {session: {$ref: "#/components/schemas/Handle"}, catalog: {type: string}, schema: {type: string}, table: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Opened"}
        default: {$ref: "#/components/responses/Problem"}
  /sql/fetch:
    post:
      operationId: fetch
      summary: Take the rows that are ready, waiting up to a second for one. A caller that hangs up cancels the operation
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [operation]
              properties: {operation: {$ref: "#/components/schemas/Handle"}, max_rows: {type: integer, default: 1000, description: "At most 10,000 are given"}}
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    basic: {type: http, scheme: basic}
    bearer: {type: http, scheme: bearer, bearerFormat: JWT}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
  responses:
    Problem:
      description: "400 for a bad request, 401 for no login, 403 for no right, 404, 410 for a handle that is closed, 429 at a limit, 503 for a backend that is down or a server that stops"
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}, sql_state: {type: string}}}
    Operation:
      description: The operation
      content: {application/json: {schema: {$ref: "#/components/schemas/Operation"}}}
    Opened:
      description: What has been opened. DELETE closes it by its id
      content:
        application/json:
          schema: {type: object, required: [id, handle], properties: {id: {type: string}, handle: {$ref: "#/components/schemas/Handle"}}}
  schemas:
    Handle: {type: string, description: A secret that works only for the user who has opened it}
    State: {type: string, enum: [queued, running, streaming, stopping, finished, failed, cancelled], description: Finished means that the engine has let go. Rows may still wait. Stopping is work in a worker process that goes on after its cancel}
    Mode: {type: string, enum: [active, draining, masked], description: A draining backend keeps its sessions. A masked one loses each at its next statement}
    Me:
      type: object
      required: [user, admin, version, stopping]
      properties: {user: {type: string}, admin: {type: boolean}, version: {type: string}, stopping: {type: boolean}}
    Overview:
      type: object
      properties:
        time: {type: string, format: date-time}
        started: {type: string, format: date-time}
        sessions: {type: integer}
        running: {type: integer, description: Without the streams}
        streams: {type: integer}
        queued: {type: integer}
        buffer_bytes: {type: integer}
        budget_bytes: {type: integer}
        spill_bytes: {type: integer}
        resident_bytes: {type: integer, description: That of the server and its worker processes. Zero except on Linux}
        operations_total: {type: integer, description: Those that have ended}
        failures_total: {type: integer}
        rows_total: {type: integer, description: Those that clients have fetched}
        first_rows_total: {type: integer, description: Operations that have had a first row}
        first_row_seconds_total: {type: number, description: The sum of their waits for it}
    Session:
      type: object
      required: [id, user, client, interface, engine, started, idle_seconds, operations]
      properties:
        id: {type: string}
        user: {type: string}
        proxy: {type: string, description: Who acts for the user}
        name: {type: string}
        client: {type: string}
        interface: {type: string, enum: [sasl, nosasl, http, admin]}
        engine: {type: string}
        started: {type: string, format: date-time}
        idle_seconds: {type: number}
        operations: {type: integer}
    Operation:
      type: object
      required: [id, session, user, engine, state, sql, started, seconds, rows, rows_per_second, buffered_bytes]
      properties:
        id: {type: string}
        session: {type: string}
        user: {type: string}
        engine: {type: string}
        state: {$ref: "#/components/schemas/State"}
        sql: {type: string, description: "Its first 4 KiB with secrets masked, or the name of a catalog call"}
        started: {type: string, format: date-time}
        seconds: {type: number}
        rows: {type: integer, description: Those that the engine has given}
        rows_per_second: {type: number, description: Over the last few seconds}
        buffered_bytes: {type: integer, description: In memory or on disk}
        queue_place: {type: integer, description: Counted from 1}
        stops_by: {type: string, format: date-time, description: When the worker process of an operation that is stopping is ended at the latest}
        error: {type: string}
        log: {type: array, items: {type: string}}
    Engine:
      type: object
      required: [name, type, default, healthy]
      properties:
        name: {type: string}
        type: {type: string}
        default: {type: boolean}
        healthy: {type: boolean}
        problem: {type: string, description: Only for admins}
        backends:
          type: array
          description: Only for admins
          items:
            type: object
            required: [address, mode, healthy, sessions]
            properties: {address: {type: string}, mode: {$ref: "#/components/schemas/Mode"}, healthy: {type: boolean}, problem: {type: string}, sessions: {type: integer}}
    Page:
      type: object
      required: [state, rows, done]
      properties:
        state: {$ref: "#/components/schemas/State"}
        columns:
          type: array
          description: Missing until they are known, and for a statement without rows
          items: {type: object, required: [name, type], properties: {name: {type: string}, type: {type: string}}}
        rows: {type: array, items: {type: array, items: {type: string, nullable: true}}, description: Every value is text or null}
        rows_affected: {type: integer}
        log: {type: array, items: {type: string}, description: The lines since the last fetch}
        done: {type: boolean}
        error: {type: string}
        sql_state: {type: string}
