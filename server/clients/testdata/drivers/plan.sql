CREATE TABLE stations AS SELECT i AS id, 'station ' || i AS name, i % 10 AS zone FROM generate_series(1, 500) i;
CREATE TABLE trips AS
	SELECT i % 500 + 1 AS station, date '2025-01-01' + i / 3000 AS day, i % 97 AS minutes FROM generate_series(1, 1000000) i;
\pset tuples_only
\pset format unaligned
EXPLAIN (ANALYZE, FORMAT JSON)
SELECT s.name, count(*), avg(t.minutes) FROM trips t JOIN stations s ON s.id = t.station
WHERE t.day >= '2025-07-01' AND s.zone < 5 GROUP BY s.name ORDER BY 3 DESC LIMIT 5;
