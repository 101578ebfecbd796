@t = (VALUES (1, 'a', 10.50, DATE '2024-01-31'), (2, 'b', NULL, DATE '2024-02-29'), (3, 'a', 7.25, NULL)) t(id, s, v, d)
SELECT id, rand(42) AS r FROM @t -- exact
SELECT id FROM range(0, 20, 1, 1) WHERE rand(7) < 0.3 -- exact
SELECT id FROM range(0, 9, 1, 1) ORDER BY rand(-1L) LIMIT 3 -- exact
SELECT id, monotonically_increasing_id() AS m FROM range(5, 8, 1, 1)
SELECT sort_array(shuffle(array(3, 1, NULL, 2))) AS a, abs(randn()) < 20 AS b -- exact
SELECT id, array_sort(sequence(0, id * 3), (a, b) -> a % (id + 1) - b % (id + 1)) AS a FROM @t
SELECT id, (SELECT sum(x.v) FROM (VALUES (1, 2.5), (2, 1.0), (NULL, 4.0)) x(i, v) WHERE x.i <= t.id) AS running FROM @t
SELECT a.id, (SELECT count(*) FROM range(5) r WHERE r.id > a.id AND r.id <> b.id) AS n FROM range(3) a, range(2) b
SELECT a.id, (SELECT count(*) FROM range(5) r WHERE r.id > b.id OR b.id IS NULL) AS n FROM range(3) a LEFT JOIN range(2) b ON a.id = b.id
SELECT s, (SELECT count(*) FROM VALUES ('a'), ('b') x(y) WHERE y <= s) AS n FROM @t GROUP BY s
SELECT s, to_json(collect_list(named_struct('id', id))) IS NOT NULL AS j, sort_array(collect_set(v)) AS c FROM @t GROUP BY s
SELECT date_trunc('MM', d), trunc(d, 'YEAR'), last_day(d), add_months(d, 1), d + 1, datediff(d, '2024-01-01'), weekofyear(d) FROM @t
SELECT count(DISTINCT s, id), count(v), avg(v), sum(v) / count(*), sum(DISTINCT v), max(d) - min(d) FROM @t
SELECT id, v / sum(v) OVER (), lag(d) OVER w AS l FROM @t WINDOW w AS (ORDER BY id)
SELECT d, count(*) OVER (ORDER BY d RANGE BETWEEN INTERVAL 30 DAYS PRECEDING AND CURRENT ROW) AS n FROM @t
SELECT id, m.* FROM @t LATERAL VIEW explode(map('x', id, 'y', -id)) m
SELECT * FROM @t WHERE d BETWEEN '2024-02-01' AND '2024-12-31' AND (id, s) IN ((2, 'b'), (1, 'x'))
SELECT * FROM @t WHERE d >= '2024-01-31 00:00:01' OR v = '7.25'
SELECT * FROM @t WHERE id = ANY (SELECT 1)
SELECT `t`.`id`, t.* EXCEPT (d, v) FROM @t WHERE s LIKE ANY ('a%', 'z') AND v IS NOT NULL
SELECT max_by(s, v), min_by(id, d), first(v, true), bool_or(v > 8), count_if(s = 'a'), percentile_approx(v, 0.5) FROM @t
SELECT s, string_agg(CAST(id AS STRING), ',') WITHIN GROUP (ORDER BY id DESC) AS a FROM @t GROUP BY 1
SELECT regr_count(v, id), regr_avgx(v, id), regr_sxy(v, id), regr_r2(v, id) FROM @t
SELECT explode(array(1, 2)) + 1
FROM_UNIXTIME(1700000000123 / 1000, 'yyyy-MM-dd HH:00')
CAST('today' AS DATE) = to_date(CAST('now' AS TIMESTAMP))
INTERVAL '1' DAY * 1.5 + INTERVAL 30 MINUTES
TIMESTAMP '2024-01-01' + INTERVAL 1 MONTH + INTERVAL '2 hours 3 minutes'
DATE '2024-01-01' - INTERVAL '1 week'
make_interval(0, 1) + DATE '2024-01-31'
extract(DAY FROM TIMESTAMP '2024-03-01' - TIMESTAMP '2024-01-01 01:00:00')
CAST(TIMESTAMP '2024-03-01' - TIMESTAMP '2024-01-01' AS BIGINT)
substring_index('a.b.c', '.', -2)
split('a|b||', '\\|')[3]
split('a,b', '')
initcap('hello wORLD o\'neil')
lower('İΣ') || upper('ßŉ')
parse_url('https://u:p@h.example:80/a%20b?x=1&y=%20#f', 'QUERY', 'y')
@part = 'HOST' ; 'PATH' ; 'FILE' ; 'AUTHORITY' ; 'REF' ; 'host'
parse_url('https://u:p@H.example:80/a%20b/../c?x=1#f', @part)
parse_url('http://example.com', @part)
url_encode('a b*~é/')
url_decode('a+b%2')
sha2('a', 224)
md5(1)
xxhash64(1, 'a', 1.5, 2.5D, DATE '2024-01-01', array(1), NULL)
hash(INTERVAL 1 DAY, map(1, 2), X'01', true)
soundex('Tymczak é')
unhex('abc')
@format = '%05d|%-5d|%+d|%(d' ; '%,012d %X %o %c'
format_string(@format, -12, 34567, 65, 66)
@number = 0.0D ; 9.995D ; -0.00049D ; 123456789.5D ; double('inf')
format_string('%1$.2f|%1$,.0f|%1$12.3e|%1$08.1f|%1$s', @number)
@format = '0.00%' ; '$#,###' ; '#.##' ; '000' ; '.0'
@number = 0.125 ; -1234.5D ; 7
format_number(@number, @format)
@format = 'S999' ; '999S' ; 'MI999' ; '999MI' ; '999PR' ; 'S$999' ; 'S000'
@number = 12 ; -12
to_char(@number, @format)
@charset = 'utf-16' ; 'UTF-16LE' ; 'ISO-8859-1' ; 'US-ASCII'
encode('aé', @charset)
decode(X'61E9', @charset)
map_zip_with(map(1, 'a', 2, NULL), map(3L, 1.5, 1L, 2.5), (k, x, y) -> concat_ws('/', k, x, y))
