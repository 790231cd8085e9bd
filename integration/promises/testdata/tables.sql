-- What the release is told to store. It may use only what the oldest release has. ${broker} is set by the test.

CREATE TABLE scalars (
  id INT PRIMARY KEY COMMENT 'the key', flag BOOLEAN, tiny TINYINT, small SMALLINT, big BIGINT, single FLOAT,
  wide DOUBLE, money DECIMAL(12, 2), huge DECIMAL(38, 10), text STRING, short VARCHAR(10), bytes BINARY, day DATE,
  clock TIME, moment TIMESTAMP, zoned TIMESTAMPTZ, span INTERVAL, uid UUID, document JSON
) COMMENT 'one of each';
INSERT INTO scalars VALUES (
  1, true, -128, 32767, 9223372036854775807, 1.5,
  -2.5e300, 1234567890.12, 1234567890123456789012345678.0123456789, 'it\'s\n日本', 'short', unhex('00ff'), '2024-02-29',
  '13:45:00.5', '2024-02-29 13:45:00.123456', '2024-02-29 13:45:00+02', INTERVAL 90 MINUTE,
  '123e4567-e89b-12d3-a456-426614174000', '{"a": [1, null]}'
);
INSERT INTO scalars (id) VALUES (2), (3);
DELETE FROM scalars WHERE id = 3;

CREATE TABLE nested (id INT, tags ARRAY<STRING>, counts MAP<STRING, INT>, owner STRUCT<name: STRING, pets: ARRAY<INT>>);
INSERT INTO nested VALUES (1, array('a', NULL), map('x', 1), named_struct('name', 'ada', 'pets', array(1, 2)));

-- These defaults are stored as calls of the engine's macros for Hive's functions.
CREATE TABLE defaults (
  id INT,
  label STRING DEFAULT nvl(NULL, 'none'),
  remainder INT DEFAULT pmod(-7, 3),
  place INT DEFAULT locate('b', 'abc'),
  due DATE DEFAULT add_months('2024-01-31', 1),
  author STRING DEFAULT current_user()
);
INSERT INTO defaults (id) VALUES (1);

CREATE TABLE visits (page STRING NOT NULL, day STRING) STORED AS PARQUET;
INSERT INTO TABLE visits VALUES ('home', 'monday'), ('help', NULL);

CREATE MACRO twice(x) AS 2 * x;
CREATE VIEW summary AS
  SELECT twice(id) AS id, nvl(text, 'none') AS text, date_format(moment, 'yyyy/MM') AS month FROM scalars;

CREATE DATABASE archive;
CREATE TABLE archive.numbers AS SELECT range AS n, 'row ' || range AS text FROM range(3000);
CREATE VIEW archive.total AS SELECT sum(n) AS n FROM archive.numbers;

CREATE TABLE json_orders (
  id BIGINT, amount DECIMAL(10, 2), placed TIMESTAMP(3), tags ARRAY<STRING>, customer ROW<name STRING>,
  doubled AS id * 2, place BIGINT METADATA FROM 'offset' VIRTUAL
) WITH (
  'connector' = 'kafka', 'topic' = 'orders', 'properties.bootstrap.servers' = '${broker}', 'format' = 'json',
  'json.ignore-parse-errors' = 'true', 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'
);
CREATE TABLE csv_lines (id INT, name STRING) WITH (
  'connector' = 'kafka', 'topic' = 'lines', 'properties.bootstrap.servers' = '${broker}', 'format' = 'csv',
  'csv.field-delimiter' = '|', 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'
);
CREATE TABLE archive.raw_lines (line STRING) WITH (
  'connector' = 'kafka', 'topic' = 'lines', 'properties.bootstrap.servers' = '${broker}', 'format' = 'raw',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'
);
CREATE TABLE avro_pets (name STRING, age INT) WITH (
  'connector' = 'kafka', 'topic' = 'pets', 'properties.bootstrap.servers' = '${broker}', 'format' = 'avro-confluent',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'
);
CREATE TABLE prices (id BIGINT, price INT, PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'upsert-kafka', 'topic' = 'prices', 'properties.bootstrap.servers' = '${broker}',
  'key.format' = 'json', 'value.format' = 'json'
);
CREATE TABLE generated (n INT) WITH (
  'connector' = 'datagen', 'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '3'
);

CREATE VIEW priced_orders AS SELECT o.id, p.price FROM json_orders o JOIN prices p ON o.id = p.id;
CREATE VIEW later_lines AS SELECT * FROM csv_lines
  /*+ OPTIONS('scan.startup.mode' = 'specific-offsets', 'scan.startup.specific-offsets' = 'partition:0,offset:1') */;
-- This also stores the view that stands for the topic.
CREATE VIEW topic_lines AS SELECT value FROM kafka.lines /*+ OPTIONS('scan.bounded.mode' = 'latest-offset') */;
