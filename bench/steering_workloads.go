package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A recurring query is tuned on some texts and measured on others, which differ in their literals.
type recurring struct {
	name             string
	training, unseen []string
}

// hot is a customer: half of all rows belong to the first 400, the key accounts, and the rest to any of 200,000.
const hot = "(CASE WHEN hash(i, %[1]d) %% 2 = 0 THEN hash(i, %[1]d, 1) %% 400 ELSE hash(i, %[1]d, 2) %% 200000 END)::int"

// skewedData is a shop in which a few customers and products make most of the business. Each column
// alone looks ordinary to a sample: what misleads is that the rare kinds of customer are the busy ones.
var skewedData = dataset{name: "skewed", files: []file{
	{name: "customers", query: `SELECT i::int AS customer, 'customer ' || i AS name, (hash(i) % 25)::int AS country,
		(CASE WHEN i < 400 THEN i % 20 ELSE 20 + i % 480 END)::int AS manager FROM range(200000) t(i)`},
	{name: "products", query: `SELECT i::int AS product, (i // 100)::int AS brand, (hash(i) % 30)::int AS category FROM range(50000) t(i)`},
	{name: "orders", query: `SELECT i::int AS id, ` + fmt.Sprintf(hot, 1) + ` AS customer,
		(CASE WHEN hash(i, 2) % 2 = 0 THEN hash(i, 3) % 1000 ELSE hash(i, 3) % 50000 END)::int AS product,
		(hash(i, 4) % 730)::int AS day, (hash(i, 5) % 500)::int AS amount FROM range(2000000) t(i)`},
	{name: "tickets", query: `SELECT i::int AS id, ` + fmt.Sprintf(hot, 6) + ` AS customer,
		(hash(i, 7) % 12)::int AS topic, (hash(i, 8) % 730)::int AS day FROM range(300000) t(i)`},
	{name: "shipments", query: `SELECT i::int AS order_id, (hash(i, 9) % 8)::int AS carrier, (hash(i, 10) % 20)::int AS days FROM range(2000000) t(i)`},
}}

// skewedTemplates each take a number from 0 to 9. The later ones are there because the default plans them well.
var skewedTemplates = []struct{ name, sql string }{
	{"sales by topic", `SELECT t.topic, sum(o.amount) FROM orders o JOIN tickets t USING (customer)
		WHERE t.day BETWEEN 60 * ? AND 60 * ? + 30 AND o.day < 365 GROUP BY 1`},
	{"manager's load", `SELECT t.topic, count(*) FROM customers c JOIN orders o USING (customer) JOIN tickets t USING (customer)
		WHERE c.manager = ? GROUP BY 1`},
	{"brand's complaints", `SELECT t.topic, max(o.amount) FROM products p JOIN orders o USING (product) JOIN tickets t USING (customer)
		WHERE p.brand = ? GROUP BY 1`},
	{"late and angry", `SELECT count(DISTINCT t.id) FROM customers c JOIN orders o USING (customer) JOIN tickets t USING (customer)
		JOIN shipments s ON s.order_id = o.id WHERE c.manager = ? AND s.days * o.amount > 9000`},
	{"top buyers", `SELECT s.carrier, count(*) FROM shipments s JOIN orders o ON s.order_id = o.id
		JOIN (SELECT customer FROM tickets GROUP BY 1 HAVING count(*) > 415 + ?) busy USING (customer) GROUP BY 1`},
	{"day on day", `WITH daily AS (SELECT customer, day, sum(amount) AS total FROM orders GROUP BY 1, 2)
		SELECT count(*) FROM daily a JOIN daily b USING (customer) WHERE a.day = 70 * ? AND b.day = 70 * ? + 1 AND b.total > a.total`},
	{"by country", `SELECT c.country, sum(o.amount) FROM orders o JOIN customers c USING (customer) WHERE o.day > 30 * ? GROUP BY 1`},
	{"by category", `SELECT p.category, avg(s.days) FROM orders o JOIN products p USING (product) JOIN shipments s ON s.order_id = o.id
		WHERE o.day BETWEEN 70 * ? AND 70 * ? + 30 GROUP BY 1`},
}

func skewedWorkload(context.Context) (workload []recurring, _ error) {
	for _, t := range skewedTemplates {
		texts := func(values ...int) (all []string) {
			for _, v := range values {
				all = append(all, strings.ReplaceAll(t.sql, "?", strconv.Itoa(v)))
			}
			return all
		}
		workload = append(workload, recurring{t.name, texts(1, 4, 8), texts(2, 7)})
	}
	return workload, nil
}

// TPC-DS has sales from 1998 to 2002, and counts months from 1900.
const firstYear, lastYear = 1998, 2002

var (
	// yearOrMonth matches the quote of a date, the number, and what is added to it, as in 2001+1.
	yearOrMonth = regexp.MustCompile(`('?)\b(199[89]|200[0-2]|11[7-9]\d|12[0-3]\d)\b((?:\s*[+-]\s*\d+)*)`)
	addend      = regexp.MustCompile(`[+-]\d+`)
)

// shiftYears moves a query's years and month numbers, and reports whether they all still have sales.
func shiftYears(sql string, years int) (_ string, ok bool) {
	ok = true
	return yearOrMonth.ReplaceAllStringFunc(sql, func(match string) string {
		parts := yearOrMonth.FindStringSubmatch(match)
		quote, rest := parts[1], parts[3]
		n, _ := strconv.Atoi(parts[2])
		perYear, epoch := 1, 0
		if n < firstYear {
			if perYear, epoch = 12, 1900; !strings.Contains(sql, "month_seq") {
				return match
			}
		}
		n += perYear * years
		sum := n
		for _, term := range addend.FindAllString(strings.Join(strings.Fields(rest), ""), -1) {
			if added, _ := strconv.Atoi(term); quote == "" {
				sum += added
			}
		}
		ok = ok && epoch+min(n, sum)/perYear >= firstYear && epoch+max(n, sum)/perYear <= lastYear
		return quote + strconv.Itoa(n) + rest
	}), ok
}

// tpcdsWorkload measures each query on the nearest other years, and tunes it on its own and the next
// nearest. A query that names no year, or cannot be shifted, is measured as it was tuned.
func tpcdsWorkload(ctx context.Context) (workload []recurring, _ error) {
	queries, err := tpcdsQueries(ctx)
	for _, q := range queries {
		texts := []string{q.sql}
		for _, years := range []int{1, -1, -2, 2} {
			if sql, ok := shiftYears(q.sql, years); ok && !slices.Contains(texts, sql) {
				texts = append(texts, sql)
			}
		}
		r := recurring{q.String(), texts[:1:1], texts[min(1, len(texts)-1):][:1]}
		if len(texts) > 2 {
			r.training = append(r.training, texts[2])
		}
		workload = append(workload, r)
	}
	return workload, err
}
