package main

import (
	"context"
	"flag"
)

// eventRows is 20 million rows of a web site's log, in order of time. Cubing a uniform number makes a few values common.
const eventRows = `WITH u AS (SELECT i, hash(i, 1) % 1000003 / 1000003 AS a, hash(i, 2) % 1000003 / 1000003 AS b,
		hash(i, 3) % 1000003 / 1000003 AS c, hash(i, 4) AS h FROM range(20000000) t(i))
	SELECT i AS event_id, TIMESTAMP '2025-01-01' + to_milliseconds(i * 389) AS happened,
		(hash((a * a * 3000000)::BIGINT) >> 1)::BIGINT AS user_id,
		'sess-' || left(md5((i // 4000 * 1000 + h % 1000)::VARCHAR), 12) AS session,
		['view', 'view', 'view', 'view', 'click', 'click', 'scroll', 'search', 'cart', 'purchase'][1 + (h % 10)::INTEGER] AS kind,
		'C' || (a * a * a * 180)::INTEGER AS country, 'City ' || (b * b * 20000)::INTEGER AS city,
		['Chrome', 'Safari', 'Firefox', 'Edge', 'Opera'][1 + (c * c * 4.4)::INTEGER] AS browser,
		'Mozilla/5.0 (' || ['Windows NT 10.0', 'Macintosh', 'Linux; Android 14', 'iPhone'][1 + (h // 10 % 4)::INTEGER]
			|| ') Build/' || (c * c * 2000)::INTEGER AS agent,
		'https://shop.example.com/' || ['books', 'garden', 'music', 'tools', 'toys'][1 + (hash((b * b * b * 4000000)::BIGINT) % 5)::INTEGER]
			|| '/item-' || (b * b * b * 4000000)::BIGINT AS url,
		CASE WHEN h // 100 % 3 = 0 THEN 'https://' || ['search', 'news', 'mail', 'social'][1 + (h // 1000 % 4)::INTEGER]
			|| (c * c * c * 5000)::INTEGER || '.example.org/?r=' || h // 10000 % 1000 END AS referrer,
		CASE WHEN h % 10 = 7 THEN 'query ' || left(md5((c * c * c * 1000000)::BIGINT::VARCHAR), 9) ELSE '' END AS phrase,
		(h // 7 % 5000 * c)::INTEGER AS duration_ms, (CASE WHEN h // 13 % 50 = 0 THEN 404 ELSE 200 END)::SMALLINT AS status,
		CASE WHEN h % 10 = 9 THEN (h // 17 % 50000 / 100)::DECIMAL(9,2) END AS revenue
	FROM u`

var eventData = dataset{name: "events", files: []file{{"events", eventRows, ""}}}

var eventQueries = []string{
	"SELECT count(*), sum(revenue), avg(duration_ms) FROM events WHERE status <> 200",
	"SELECT count(DISTINCT user_id) FROM events",
	"SELECT count(DISTINCT session) FROM events",
	"SELECT country, count(*) AS n, count(DISTINCT user_id) FROM events GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10",
	"SELECT url, count(*) AS n FROM events GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10",
	"SELECT phrase, count(*) AS n, count(DISTINCT user_id) FROM events WHERE phrase <> '' GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10",
	"SELECT user_id, count(*) AS n, sum(revenue) FROM events GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10",
	"SELECT city, browser, count(*) AS n, avg(duration_ms) FROM events GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 20",
	"SELECT count(*) FROM events WHERE url LIKE '%garden%77%'",
	"SELECT browser, count(*), min(url) FROM events WHERE agent LIKE '%Android%' AND referrer NOT LIKE '%social%' GROUP BY 1 ORDER BY 1",
	"SELECT count(*) FROM events WHERE referrer ILIKE '%NEWS12%'",
	"SELECT date_trunc('day', happened) AS day, kind, count(*), sum(revenue) FROM events GROUP BY 1, 2 ORDER BY 1, 2",
	`SELECT date_trunc('hour', happened) AS hour, count(DISTINCT session) FROM events
		WHERE happened >= '2025-03-01' AND happened < '2025-03-08' GROUP BY 1 ORDER BY 1`,
	"SELECT split_part(referrer, '/', 3) AS site, count(*) AS n FROM events WHERE referrer IS NOT NULL GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10",
	"SELECT country, avg(length(url)) AS l, count(*) FROM events GROUP BY 1 HAVING count(*) > 50000 ORDER BY l DESC, 1 LIMIT 10",
	"SELECT * FROM events WHERE url LIKE '%toys%' ORDER BY happened DESC LIMIT 20",
	"SELECT event_id, url, duration_ms FROM events ORDER BY duration_ms DESC, event_id LIMIT 10",
	`SELECT count(*) FILTER (WHERE carts > 0), count(*) FILTER (WHERE carts > 0 AND purchases > 0) FROM (
		SELECT count(*) FILTER (WHERE kind = 'cart') AS carts, count(*) FILTER (WHERE kind = 'purchase') AS purchases
		FROM events GROUP BY session) s`,
}

func eventsSuite(flags *flag.FlagSet) func(context.Context) error {
	c := declareContest(flags)
	return func(ctx context.Context) error {
		var queries []query
		for i, sql := range eventQueries {
			queries = append(queries, query{number: i + 1, sql: sql})
		}
		return c.overParquet(ctx, eventData, queries)
	}
}
