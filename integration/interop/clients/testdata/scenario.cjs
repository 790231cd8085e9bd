// Plays the client scenario with hive-driver. The arguments are a transport and a port; the SQL is in the environment.
const assert = require("node:assert/strict");
const { once } = require("node:events");
const hive = require("hive-driver");

const { TCLIService, TCLIService_types: types } = hive.thrift;
const utils = new hive.HiveUtils(types);

/** @param {string} name */
const sql = (name) => process.env["SQL_" + name];

/** @param {string} step @param {unknown} outcome */
const say = (step, outcome) => console.log(`@${step}: ${outcome}`);

/** @param {unknown} value @returns {string} */
const cell = (value) =>
  Buffer.isBuffer(value) ? value.toString("hex") : typeof value === "object" ? JSON.stringify(value) : String(value);

/** @param {object[]} rows @param {string[]} columns */
const text = (rows, ...columns) =>
  rows.map((row) => (columns.length ? columns : Object.keys(row)).map((c) => cell(row[c])).join("|")).join(";");

/** @param {Promise<unknown>} call @returns {Promise<string>} */
const failure = (call) =>
  call.then(
    () => "none",
    (error) => `${error.code} ${error.message.split("\n")[0]}`,
  );

/** @param {Promise<any>} started @returns {Promise<object[]>} */
async function finish(started) {
  const operation = await started;
  await utils.waitUntilReady(operation, false);
  await utils.fetchAll(operation);
  assert.ok((await operation.close()).success());
  return utils.getResult(operation).getValue();
}

/** @param {string} transport @param {number} port */
async function play(transport, port) {
  const login = { username: "ada", password: "secret" };
  const [connection, authentication] = {
    sasl: [new hive.connections.TcpConnection(), new hive.auth.PlainTcpAuthentication(login)],
    nosasl: [new hive.connections.TcpConnection(), new hive.auth.NoSaslAuthentication()],
    http: [new hive.connections.HttpConnection(), new hive.auth.PlainHttpAuthentication(login)],
  }[transport];
  const client = new hive.HiveClient(TCLIService, types);
  await client.connect(
    { host: "127.0.0.1", port, options: transport === "http" ? { path: "/cliservice" } : {} },
    connection,
    authentication,
  );
  const session = await client.openSession({
    client_protocol: types.TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V10,
    username: "ada",
    configuration: { "tailgate.fetch.timeout": process.env.FETCH_TIMEOUT },
  });
  /** @param {string} statement @param {object} options */
  const query = (statement, options = {}) => finish(session.executeStatement(statement, options));

  /** @param {string} statement @param {object} options */
  const change = async (statement, options) => assert.equal(await query(statement, options), null);

  await change("CREATE DATABASE shop");
  await change("USE shop");
  say("session", text(await query(sql("SESSION"))));
  await change(sql("DDL"));
  await change(sql("INSERT"), { runAsync: true });
  say("inserted", text(await query("SELECT * FROM people")));
  say("types", text(await query(sql("TYPES"))));
  say("tables", text(await finish(session.getTables({ schemaName: "shop" })), "TABLE_NAME"));
  say("columns", text(await finish(session.getColumns({ tableName: "people" })), "COLUMN_NAME", "TYPE_NAME"));
  say("error", await failure(query(sql("ERROR"))));
  say("large", (await query(sql("LARGE"))).filter((row, i) => row.n === i && row.label === `row ${i}`).length);

  const stream = await session.executeStatement(sql("STREAM"));
  await utils.waitUntilReady(stream, false);
  say("query id", (await stream.getQueryId()).length);
  say("timeout", await failure(stream.fetch()));
  let outcome;
  do {
    outcome = await failure(stream.fetch());
  } while (outcome.startsWith("50001"));
  say("resumed", outcome);
  say("stream", text(utils.getResult(stream).getValue()));
  assert.ok((await stream.cancel()).success());
  say("cancelled", "");
  await once(process.stdin.resume(), "end");
  assert.ok((await session.close()).success());
  process.exit();
}

play(process.argv[2], Number(process.argv[3]));
