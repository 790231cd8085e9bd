SELECT CAST('1.9' AS DOUBLE)::INT
SELECT CAST(1e7 AS STRING), CAST(CAST(123456789.0 AS DOUBLE) AS STRING)
SELECT array_distinct(array(3,1,3,NULL,2))
SELECT array_contains(array(1,NULL),2)
SELECT array_sort(array(2,NULL,1))
SELECT concat(array(1),array(2))
SELECT array_agg(name) FROM emp WHERE id >= 2
SELECT first(name, true) FROM emp WHERE id >= 2
SELECT min_by(name, -id) FROM emp
SELECT kurtosis(x), skewness(x) FROM (SELECT explode(array(1,2,3,10,20)) AS x)
SELECT stddev(qty), variance(qty) FROM emp
SELECT extract(DOW FROM DATE '2024-01-31')
SELECT datediff(DAY, TIMESTAMP '2024-01-01 23:00:00', TIMESTAMP '2024-01-02 01:00:00')
SELECT date_trunc('WEEK', DATE '2024-01-31')
SELECT make_date(2024,2,29), DATE '2024-03-01' - 1
SELECT CAST('2024-01-31 10:00:00' AS DATE), CAST('2024-1-5' AS DATE)
SELECT id FROM emp WHERE d < '2024-01-31 10:00:00' ORDER BY id
SELECT substr('hello',-10,7), substr('hello',3,-1)
SELECT replace('abc','b')
SELECT regexp_extract_all('a1b22','[a-z](\\d+)')
SELECT 'a' 'b'
SELECT upper('straße'), length('é'), reverse('ab')
SELECT format_string('%05d',42), printf('%s-%d','a',1)
SELECT decode(1,1,'one','other')
SELECT power(2,10), sqrt(16), 5 & 3, 5 | 3
SELECT round(CAST(2.5 AS DOUBLE)), round(1234,-2), bround(2.5)
SELECT 1.5D
SELECT 2147483647 + CAST(1 AS BIGINT), 0.1 + 0.2
SELECT CAST(10 AS DECIMAL(38,0)) * 12345678901234567890 / 10
SELECT id FROM emp WHERE name LIKE ANY ('A%','b%') ORDER BY id
SELECT sequence(1,3)
SELECT to_json(named_struct('a',1,'b',CAST(NULL AS INT)))
SELECT sha1('a'), crc32('a')
SELECT explode(array(1,2)) AS a, id FROM emp WHERE id=1
SELECT * FROM (SELECT dept, qty FROM emp) PIVOT (count(qty) FOR dept IN ('eng','ops','hr'))
SELECT isnan(CAST(NULL AS DOUBLE)), sign(-2.5)
SELECT id, sum(qty) OVER (ORDER BY sal) FROM emp ORDER BY id
