-- These live in the schema main, which DuckDB searches after the current one and before its own functions.
-- Users' views and defaults refer to them by name, so none may be removed.
-- A call that DuckDB itself accepts keeps DuckDB's meaning, except for the four that name the session.
-- [x][1] is x, but puts the binding off until the call, for a function that refuses an argument it does not know yet.

CREATE OR REPLACE MACRO current_database() AS system.main.current_schema();
CREATE OR REPLACE MACRO "current_catalog"() AS system.main.current_database();
CREATE OR REPLACE MACRO "current_user"() AS getvariable('tailgate_user');
CREATE OR REPLACE MACRO "session_user"() AS getvariable('tailgate_user');
CREATE OR REPLACE MACRO current_timezone() AS current_setting('TimeZone');
CREATE OR REPLACE MACRO "current_timestamp"() AS get_current_timestamp();

CREATE OR REPLACE MACRO nvl(a, b) AS coalesce(a, b);
CREATE OR REPLACE MACRO nvl2(a, b, c) AS CASE WHEN a IS NOT NULL THEN b ELSE c END;
CREATE OR REPLACE MACRO nanvl(a, b) AS CASE WHEN isnan(a) THEN b ELSE a END;
CREATE OR REPLACE MACRO pmod(a, b) AS CASE WHEN b > 0 THEN (a % b + b) % b ELSE a % b END;
CREATE OR REPLACE MACRO rand() AS random();

CREATE OR REPLACE MACRO size(collection) AS cardinality([collection][1])::INT;
CREATE OR REPLACE MACRO explode(list) AS unnest(list);
CREATE OR REPLACE MACRO array_join(list, separator) AS
  CASE WHEN list IS NOT NULL AND separator IS NOT NULL THEN coalesce(list_aggregate(list, 'string_agg', separator), '') END;
CREATE OR REPLACE MACRO sort_array
  (list) AS list_sort(list, 'ASC', 'NULLS FIRST'),
  (list, ascending) AS CASE WHEN ascending THEN list_sort(list, 'ASC', 'NULLS FIRST') ELSE list_sort(list, 'DESC', 'NULLS LAST') END;
CREATE OR REPLACE MACRO collect_list(x) AS coalesce(list(x) FILTER (x IS NOT NULL), []);
CREATE OR REPLACE MACRO collect_set(x) AS coalesce(list(DISTINCT x) FILTER (x IS NOT NULL), []);
CREATE OR REPLACE MACRO percentile(x, fraction) AS quantile_cont(x::DOUBLE, fraction);
CREATE OR REPLACE MACRO percentile_approx
  (x, fraction) AS quantile_disc(x, fraction),
  (x, fraction, accuracy) AS quantile_disc(x, fraction);

CREATE OR REPLACE MACRO locate
  (part, text) AS instr(text, part)::INT,
  (part, text, start) AS CASE
    WHEN start < 1 OR instr(substr(text, start), part) = 0 THEN 0
    ELSE instr(substr(text, start), part) + start - 1 END::INT;
CREATE OR REPLACE MACRO startswith(text, part) AS starts_with(text, part);
CREATE OR REPLACE MACRO endswith(text, part) AS ends_with(text, part);
CREATE OR REPLACE MACRO space(count) AS repeat(' ', count);
CREATE OR REPLACE MACRO initcap(text) AS
  array_join(list_transform(string_split(text, ' '), lambda tailgate_word: upper(tailgate_word[1]) || lower(tailgate_word[2:])), ' ');
CREATE OR REPLACE MACRO substring_index(text, separator, count) AS CASE
  WHEN text IS NULL THEN NULL
  WHEN count = 0 OR separator = '' THEN ''
  WHEN count > 0 THEN array_join(string_split(text, separator)[:count], separator)
  ELSE array_join(string_split(text, separator)[count:], separator) END;
CREATE OR REPLACE MACRO find_in_set(part, list) AS
  CASE WHEN part IS NOT NULL AND list IS NOT NULL THEN coalesce(list_position(string_split(list, ','), part), 0) END;
CREATE OR REPLACE MACRO unbase64(text) AS from_base64(text);
CREATE OR REPLACE MACRO sha2(x, bits) AS CASE WHEN bits IN (0, 256) THEN sha256(x) ELSE error('sha2 supports only 256 bits') END;

-- A path with * gives a list of matches, of which a single one stands alone.
CREATE OR REPLACE MACRO tailgate_json_text(found, is_list) AS CASE
  WHEN NOT is_list THEN found ->> '$'
  WHEN json_array_length(found) = 1 THEN (found -> 0)::VARCHAR
  WHEN json_array_length(found) > 1 THEN found::VARCHAR END;
CREATE OR REPLACE MACRO get_json_object(document, path) AS tailgate_json_text(to_json(json_extract(
  CASE WHEN json_valid(document) THEN document END,
  CASE WHEN starts_with(path, '$') THEN regexp_replace(path, '\[''([^'']*)''\]', '."\1"', 'g') END)), regexp_matches(path, '[.\[]\*'));

-- Java's date pattern as strftime's: each part is put in ‹›, and then replaced. A lambda could not stand in a table's definition.
-- DuckDB wants a constant, so a letter with no equal becomes a specifier that it refuses.
CREATE OR REPLACE MACRO tailgate_pattern(pattern) AS replace([pattern][1], '%', '%%')
  .regexp_replace('''(?:[^'']|'''')*''|y+|M+|d+|D+|E+|H+|h+|m+|s+|S+|[A-Za-z]', '‹\0›', 'g')
  .replace('‹yy›', '%y').regexp_replace('‹y{1,4}›', '%Y', 'g')
  .replace('‹MMMM›', '%B').replace('‹MMM›', '%b').replace('‹MM›', '%m').replace('‹M›', '%-m')
  .replace('‹dd›', '%d').replace('‹d›', '%-d').replace('‹DDD›', '%j').replace('‹D›', '%-j')
  .replace('‹EEEE›', '%A').regexp_replace('‹E{1,3}›', '%a', 'g')
  .replace('‹HH›', '%H').replace('‹H›', '%-H').replace('‹hh›', '%I').replace('‹h›', '%-I').replace('‹a›', '%p')
  .replace('‹mm›', '%M').replace('‹m›', '%-M').replace('‹ss›', '%S').replace('‹s›', '%-S')
  .replace('‹SSS›', '%g').replace('‹SSSSSS›', '%f')
  .regexp_replace('‹([A-Za-z]+)›', '%! the date pattern \1 is not supported ', 'g')
  .replace('‹''''›', '''''').regexp_replace('‹''|''›', '', 'g').replace('''''', '''');
-- Text with an offset is an instant, and is shown in the session's zone.
CREATE OR REPLACE MACRO tailgate_local(x) AS CASE
  WHEN typeof(x) = 'VARCHAR' AND regexp_matches(x::VARCHAR, ':\d\d(\.\d+)? ?[-+A-Z]') THEN x::TIMESTAMPTZ::TIMESTAMP
  ELSE x::TIMESTAMP END;
CREATE OR REPLACE MACRO tailgate_parse(x, pattern) AS
  CASE WHEN typeof(x) = 'VARCHAR'
    -- Java's year is 1970 unless the pattern has one.
    THEN strptime(if(contains(pattern, 'y'), '', '1970 ') || x::VARCHAR, if(contains(pattern, 'y'), '', '%Y ') || tailgate_pattern(pattern))
    ELSE x::TIMESTAMP END;
CREATE OR REPLACE MACRO tailgate_seconds(moment) AS trunc(epoch(moment::TIMESTAMPTZ))::BIGINT;

CREATE OR REPLACE MACRO date_format(x, pattern) AS strftime(tailgate_local(x), tailgate_pattern(pattern));
CREATE OR REPLACE MACRO from_unixtime
  (seconds) AS strftime(system.main.to_timestamp(seconds::DOUBLE)::TIMESTAMP, '%Y-%m-%d %H:%M:%S'),
  (seconds, pattern) AS strftime(system.main.to_timestamp(seconds::DOUBLE)::TIMESTAMP, tailgate_pattern(pattern));
CREATE OR REPLACE MACRO unix_timestamp
  () AS tailgate_seconds(get_current_timestamp()),
  (x) AS tailgate_seconds(x),
  (x, pattern) AS CASE WHEN typeof(x) = 'VARCHAR' THEN tailgate_seconds(tailgate_parse(x, pattern)) ELSE tailgate_seconds(x) END;
CREATE OR REPLACE MACRO to_date
  (x) AS x::DATE,
  (x, pattern) AS tailgate_parse(x, pattern)::DATE;
CREATE OR REPLACE MACRO to_timestamp
  (sec) AS coalesce(system.main.to_timestamp(TRY_CAST(sec AS DOUBLE)), sec::TIMESTAMPTZ),
  (x, pattern) AS tailgate_parse(x, pattern);
CREATE OR REPLACE MACRO tailgate_zone(zone) AS CASE WHEN zone = 'Z' THEN 'UTC' ELSE zone END;
CREATE OR REPLACE MACRO from_utc_timestamp(x, zone) AS timezone(tailgate_zone(zone), timezone('UTC', tailgate_local(x)));
CREATE OR REPLACE MACRO to_utc_timestamp(x, zone) AS timezone('UTC', timezone(tailgate_zone(zone), tailgate_local(x)));

CREATE OR REPLACE MACRO datediff
  (later, earlier) AS (later::DATE - earlier::DATE)::INT,
  (part, earlier, later) AS system.main.datediff(part, earlier, later);
-- A call of date_add with a literal number becomes this. DuckDB's own takes an interval too, and overloads by type are not reliable.
CREATE OR REPLACE MACRO tailgate_add_days(x, days) AS x::DATE + days::INT;
CREATE OR REPLACE MACRO date_sub
  (x, days) AS x::DATE - days::INT,
  (part, earlier, later) AS system.main.date_sub(part, earlier, later);
CREATE OR REPLACE MACRO add_months(x, months) AS (x::DATE + to_months(months::INT))::DATE;
CREATE OR REPLACE MACRO tailgate_months(a, b) AS round(system.main.datediff('month', b, a) + CASE
  WHEN day(a) = day(b) OR a::DATE = last_day(a) AND b::DATE = last_day(b) THEN 0
  ELSE (day(a) - day(b) + (floor(epoch(a::TIME)) - floor(epoch(b::TIME))) / 86400) / 31 END, 8);
CREATE OR REPLACE MACRO months_between(later, earlier) AS tailgate_months(tailgate_local(later), tailgate_local(earlier));
-- These two are Flink's, for the computed columns of its tables.
CREATE OR REPLACE MACRO proctime() AS now();
CREATE OR REPLACE MACRO to_timestamp_ltz(epoch, digits := 3) AS make_timestamptz((epoch::DECIMAL(30,6) * CASE digits
  WHEN 0 THEN 1000000 WHEN 3 THEN 1000 WHEN 6 THEN 1 ELSE error('The precision of TO_TIMESTAMP_LTZ must be 0, 3 or 6') END::DECIMAL(7,0))::BIGINT);

-- TUMBLE and HOP become subqueries that call these. Their lengths are in milliseconds.
-- As in Flink, an instant is cut by the clock of the session's zone. A cast would round nanoseconds up, into the next window.
CREATE OR REPLACE MACRO tailgate_window_clock
  (x TIMESTAMP) AS x,
  (x TIMESTAMPTZ) AS x::TIMESTAMP,
  (x TIMESTAMP_NS) AS make_timestamp((epoch_ns(x) - (epoch_ns(x) % 1000 + 1000) % 1000) // 1000);
CREATE OR REPLACE MACRO tailgate_tumble(clock, size, shift) AS
  time_bucket(to_milliseconds(size), clock::TIMESTAMP, TIMESTAMP '1970-01-01' + to_milliseconds(shift));
-- A row without a time is kept, in one window of NULL.
CREATE OR REPLACE MACRO tailgate_hop(clock, slide, size, shift) AS coalesce(
  range(tailgate_tumble(clock, slide, shift), clock::TIMESTAMP - to_milliseconds(size), to_milliseconds(-slide)), [NULL]);
-- The sum has the type of x, unless that is too coarse for milliseconds.
CREATE OR REPLACE MACRO tailgate_window_time(window_end, x) AS
  cast_to_type(window_end - INTERVAL 1 MILLISECOND, x + INTERVAL 0 SECOND);

-- Rewrites call these for Hive's operators, and for the functions whose own names stay free for users' macros.
-- DuckDB's // leaves a fraction unless both numbers have integer types.
CREATE OR REPLACE MACRO tailgate_div(a, b) AS
  CASE WHEN a % 1 = 0 AND b % 1 = 0 THEN a::HUGEINT // b::HUGEINT ELSE ((a - a % b) / b)::HUGEINT END::BIGINT;
CREATE OR REPLACE MACRO tailgate_rlike(text, pattern) AS regexp_matches(text::VARCHAR, pattern);
CREATE OR REPLACE MACRO tailgate_is_numbers(x) AS regexp_full_match(typeof(x), '(FLOAT|DOUBLE|DECIMAL.*|[A-Z]*INT(EGER)?)\[\d*\]');
CREATE OR REPLACE MACRO tailgate_null_safe_equal(a, b) AS CASE
  WHEN tailgate_is_numbers(a) OR tailgate_is_numbers(b)
  THEN error('On lists of numbers <=> is a distance, and on other values an equality. In a statement with both, write list_cosine_distance or IS NOT DISTINCT FROM')
  ELSE a IS NOT DISTINCT FROM b END;
CREATE OR REPLACE MACRO tailgate_trunc_date(x, unit) AS CASE
  WHEN upper(unit) IN ('YEAR', 'YYYY', 'YY') THEN date_trunc('year', tailgate_local(x))
  WHEN upper(unit) = 'QUARTER' THEN date_trunc('quarter', tailgate_local(x))
  WHEN upper(unit) IN ('MONTH', 'MON', 'MM') THEN date_trunc('month', tailgate_local(x))
  WHEN upper(unit) = 'WEEK' THEN date_trunc('week', tailgate_local(x))
  ELSE error('trunc takes the units YEAR, QUARTER, MONTH and WEEK, and not ' || unit) END::DATE;
CREATE OR REPLACE MACRO tailgate_timestamp_micros(count) AS make_timestamptz(count::BIGINT)::TIMESTAMP;
CREATE OR REPLACE MACRO tailgate_timestamp_millis(count) AS tailgate_timestamp_micros(count::BIGINT * 1000);
CREATE OR REPLACE MACRO tailgate_timestamp_seconds(count) AS tailgate_timestamp_micros(count::DECIMAL(30,6) * 1000000);
CREATE OR REPLACE MACRO tailgate_to_unix_timestamp
  (x) AS tailgate_seconds(x),
  (x, pattern) AS CASE WHEN typeof(x) = 'VARCHAR' THEN tailgate_seconds(tailgate_parse(x, pattern)) ELSE tailgate_seconds(x) END;

-- LATERAL VIEW joins these. Their columns' names are such that they hide none in an argument.
CREATE OR REPLACE MACRO tailgate_explode(items) AS TABLE SELECT unnest(list_concat(items)) AS tailgate_item;
CREATE OR REPLACE MACRO tailgate_posexplode(items) AS TABLE
  SELECT (generate_subscripts(tailgate_items, 1) - 1)::INT AS tailgate_position, unnest(tailgate_items) AS tailgate_item
  FROM (SELECT list_concat(items) AS tailgate_items);
CREATE OR REPLACE MACRO tailgate_explode_map(entries) AS TABLE
  SELECT tailgate_item.* FROM (SELECT unnest(map_entries(entries)) AS tailgate_item);
CREATE OR REPLACE MACRO tailgate_posexplode_map(entries) AS TABLE
  SELECT tailgate_position, tailgate_item.* FROM tailgate_posexplode(map_entries(entries));
CREATE OR REPLACE MACRO tailgate_inline(items) AS TABLE SELECT tailgate_item.* FROM tailgate_explode(items);
CREATE OR REPLACE MACRO tailgate_json_member(document, name) AS json_extract_string(
  CASE WHEN json_valid(document) AND regexp_matches(document, '^\s*\{') THEN document END,
  '/' || replace(replace(name, '~', '~0'), '/', '~1'));
