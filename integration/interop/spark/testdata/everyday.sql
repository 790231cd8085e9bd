SELECT explode(tags) AS t FROM emp WHERE id=1
SELECT id, t FROM emp LATERAL VIEW OUTER explode(tags) x AS t ORDER BY id, t
SELECT explode(attrs) FROM emp WHERE id=2
SELECT tags[1] FROM emp WHERE id=1
SELECT split('a|b|c','\\|')
SELECT split('a,b,,c',',')
SELECT attrs['k'] FROM emp WHERE id=1
SELECT size(tags) FROM emp ORDER BY id
SELECT map_keys(attrs) FROM emp WHERE id=1
SELECT dept, concat_ws(',', sort_array(collect_list(name))) FROM emp GROUP BY dept ORDER BY dept
SELECT named_struct('a',1,'b','x')
SELECT struct(id, name) FROM emp WHERE id=1
SELECT 7/2
SELECT 7 DIV 2
SELECT sal/3 FROM emp WHERE id=1
SELECT round(2.5), round(sal,1) FROM emp WHERE id=2
SELECT CAST(qty/2 AS INT) FROM emp WHERE id=1
SELECT code + 1 FROM emp WHERE id=1
SELECT id FROM emp WHERE code > 8 ORDER BY id
SELECT CAST(sal AS STRING) FROM emp WHERE id=1
SELECT CAST(1700000000 AS TIMESTAMP)
SELECT int('5'), string(5), double('1.5')
SELECT year(hired), month(hired) FROM emp WHERE id=1
SELECT date_add(d,1), date_sub(hired,1) FROM emp WHERE id=1
SELECT add_months(d,1), last_day(d) FROM emp WHERE id=1
SELECT date_format(ts,'yyyy-MM-dd HH:mm:ss') FROM emp WHERE id=1
SELECT to_date('20240131','yyyyMMdd'), to_date(ts) FROM emp WHERE id=1
SELECT date_trunc('MONTH', ts) FROM emp WHERE id=1
SELECT dayofweek(d) FROM emp WHERE id=1
SELECT id FROM emp WHERE hired >= date_sub(DATE '2024-02-01', 7)
SELECT from_utc_timestamp(ts,'Asia/Tokyo') FROM emp WHERE id=1
SELECT id FROM emp WHERE name RLIKE '^A'
SELECT regexp_replace('2024-01-31','-','')
SELECT regexp_extract('id=42;','id=(\\d+)',1)
SELECT concat(name,'-',dept) FROM emp ORDER BY id
SELECT substr(hired,1,7), substr(hired,-2) FROM emp WHERE id=1
SELECT instr(name,'Lee'), length(name), upper(name), lpad(code,5,'0') FROM emp WHERE id=1
SELECT get_json_object('{"a":{"b":[1,2]}}','$.a.b[1]')
SELECT from_json('{"a":1}','a INT').a
SELECT md5('a'), sha2('a',256), base64(CAST('a' AS BINARY))
SELECT format_number(1234.567,2)
SELECT isnull(name) FROM emp ORDER BY id
SELECT id FROM emp ORDER BY sal
SELECT id, row_number() OVER (PARTITION BY dept ORDER BY sal DESC), lag(sal) OVER (ORDER BY id) FROM emp ORDER BY id
SELECT dept, count(*) FROM emp GROUP BY ROLLUP(dept) ORDER BY 2
SELECT percentile_approx(qty,0.5), percentile(qty,0.5) FROM emp
SELECT e.id FROM emp e LEFT ANTI JOIN emp f ON e.id = f.qty ORDER BY 1
SELECT count(*) FROM (SELECT id FROM emp CLUSTER BY id) t
SELECT * FROM VALUES (1,'a'),(2,'b') AS t(x,y)
SELECT transform(array(1,2), x -> x + 1)
