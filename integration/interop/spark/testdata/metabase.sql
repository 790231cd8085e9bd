-- Truncated times
SELECT CAST(from_unixtime(unix_timestamp(date_format(CAST(`t1`.`placed` AS timestamp), 'yyyy-MM-dd HH:mm'), 'yyyy-MM-dd HH:mm')) AS timestamp),
  CAST(from_unixtime(unix_timestamp(date_format(`t1`.`placed`, 'yyyy-MM-dd HH'), 'yyyy-MM-dd HH')) AS timestamp),
  CAST(from_unixtime(unix_timestamp(date_format(CAST(`t1`.`due` AS timestamp), 'yyyy-MM-dd'), 'yyyy-MM-dd')) AS timestamp),
  date_sub(`t1`.`placed` + (interval '1' day), extract(dow FROM `t1`.`placed`)),
  trunc(`t1`.`placed`, 'MM'),
  add_months(trunc(`t1`.`placed`, 'year'), (quarter(`t1`.`placed`) - 1) * 3),
  trunc(CAST(`t1`.`due` AS timestamp), 'year')
FROM `metabase`.`orders` AS `t1` ORDER BY `t1`.`id` ASC

-- Parts of times
SELECT minute(`t1`.`placed`), hour(`t1`.`placed`), dayofmonth(`t1`.`placed`), month(`t1`.`placed`),
  quarter(`t1`.`placed`), weekofyear(`t1`.`placed`), CAST(date_format(`t1`.`placed`, 'D') AS integer),
  extract(dow FROM `t1`.`placed`), COALESCE(NULLIF((extract(dow FROM CAST(`t1`.`due` AS timestamp)) + 6) % 7, 0), 7)
FROM `metabase`.`orders` AS `t1` ORDER BY `t1`.`id` ASC

-- Intervals
SELECT `t1`.`placed` + (interval '-3' month), `t1`.`placed` + (interval '1' year), `t1`.`placed` + (interval '2' week),
  `t1`.`placed` + (interval '-90' minute), `t1`.`placed` + (interval '500' millisecond),
  `t1`.`placed` < now() + (interval '-30' day)
FROM `metabase`.`orders` AS `t1` ORDER BY `t1`.`id` ASC

-- Differences of times
SELECT div(CAST(months_between(`t1`.`due`, `t1`.`placed`) AS integer), 12),
  div(CAST(months_between(`t1`.`due`, `t1`.`placed`) AS integer), 3),
  CAST(months_between(`t1`.`due`, `t1`.`placed`) AS integer),
  div(datediff(`t1`.`due`, `t1`.`placed`), 7), datediff(`t1`.`due`, `t1`.`placed`),
  div(unix_timestamp(`t1`.`due`) - unix_timestamp(`t1`.`placed`), 3600)
FROM `metabase`.`orders` AS `t1` ORDER BY `t1`.`id` ASC

-- Numbers and text as times
SELECT timestamp_millis(`t1`.`millis`), CAST(from_unixtime(`t1`.`id`) AS timestamp),
  to_timestamp('20240229134510', 'yyyyMMddHHmmss'), to_utc_timestamp('2024-02-29 00:00:00', 'Z'),
  to_utc_timestamp('2024-02-29 00:00:00', '-08:00'), to_utc_timestamp('2024-07-01 00:00:00', 'America/Los_Angeles')
FROM `metabase`.`orders` AS `t1` ORDER BY `t1`.`id` ASC

-- Text, whose constants the driver sends in hexadecimal
SELECT regexp_replace(`t1`.`note`, decode(unhex('2d'), 'utf-8'), decode(unhex('2b'), 'utf-8')),
  regexp_extract(`t1`.`note`, decode(unhex('5c642b'), 'utf-8'), 0),
  CONCAT(`t1`.`note`, decode(unhex('21'), 'utf-8')), SUBSTRING(`t1`.`note`, 1, 1234), LENGTH(TRIM(`t1`.`note`)),
  `t1`.`note` = decode(unhex('5a6fc3ab'), 'utf-8'), LOWER(`t1`.`note`) LIKE decode(unhex('25622d25'), 'utf-8'),
  CAST(`t1`.`total` AS string)
FROM `metabase`.`orders` AS `t1` ORDER BY `t1`.`id` ASC

-- Arithmetic and bins
SELECT CAST(`t1`.`tax` AS double) / NULLIF(CAST(`t1`.`total` AS double), 0.0), CAST(ROUND(`t1`.`total`) AS BIGINT),
  FLOOR((`t1`.`total` - -5.0) / 2.5) * 2.5 + -5.0, CEIL(`t1`.`tax`), ABS(`t1`.`total`), POWER(`t1`.`id`, 2)
FROM `metabase`.`orders` AS `t1` ORDER BY `t1`.`id` ASC

-- Aggregates
SELECT COUNT(*), COUNT(DISTINCT `t1`.`note`), SUM(`t1`.`tax`), AVG(`t1`.`tax`), percentile(`t1`.`total`, 0.5),
  ROUND(STDDEV_POP(`t1`.`total`), 6), SUM(CASE WHEN `t1`.`total` > 0 THEN 1 ELSE 0.0 END)
FROM `metabase`.`orders` AS `t1`

-- A chart
SELECT trunc(`t1`.`placed`, 'year') AS `placed`, COUNT(*) AS `count`
FROM `metabase`.`orders` AS `t1`
WHERE (`t1`.`placed` >= timestamp '2023-01-01 00:00:00.000') OR (`t1`.`placed` IS NULL)
GROUP BY trunc(`t1`.`placed`, 'year') ORDER BY trunc(`t1`.`placed`, 'year') ASC

-- A later page
SELECT `id` FROM (SELECT `t1`.`id` AS `id`, row_number() OVER (ORDER BY `t1`.`total` ASC) AS `__rownum__`
  FROM `metabase`.`orders` AS `t1` ORDER BY `t1`.`total` ASC)
WHERE `__rownum__` > 2 LIMIT 2

-- The check that a table can be read
SELECT TRUE AS `_` FROM `metabase`.`orders` WHERE 1 <> 1 LIMIT 0
