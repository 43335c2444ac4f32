-- The tables that the tests plan against.

-- Small tables with NULLs, duplicates, zeros and equal values that differ.
CREATE TABLE t AS SELECT * FROM (VALUES
  (1, 1, 0, 1.0), (1, 2, 3, 1.00), (2, 2, 1, 2.5), (3, 0, NULL, NULL), (NULL, 1, 2, 0), (4, NULL, 2, 2.50), (2, 2, 1, 3), (0, 3, 3, 1)
) v(a, b, c, n);
CREATE TABLE u AS SELECT * FROM (VALUES
  (1, 1, 1, 1.00), (2, 3, 2, 2.5), (2, NULL, 1, 4), (5, 0, 0, NULL), (NULL, 2, 3, 1.0), (3, 1, 2, 3.0), (6, 0, 0, 0)
) v(a, b, c, n);
CREATE TABLE v AS SELECT * FROM (VALUES (1, 2, 1, 1.0), (2, 1, 3, 2.0), (3, 3, 2, 3.0), (7, 0, NULL, 2.5)) v(a, b, c, n);

-- A star, with a key of two columns from sale to stock.
CREATE TABLE sale AS
  SELECT g AS sale_id, g % 500 AS sale_item, g / 500 % 20 AS sale_shop, date '2024-01-01' + g % 366 AS day, (g % 97)::numeric(9,2) AS price
  FROM generate_series(0, 49999) g;
CREATE TABLE item AS SELECT g AS item_id, g % 50 AS brand, 'item ' || g AS name FROM generate_series(0, 499) g;
CREATE TABLE shop AS SELECT g AS shop_id, g % 4 AS region FROM generate_series(0, 19) g;
CREATE TABLE stock AS SELECT g % 500 AS stock_item, (g / 500 + g) % 20 AS stock_shop, g AS amount FROM generate_series(0, 1999) g;

CREATE TABLE five AS SELECT g % 7 AS a, g % 5 AS b, g % 11 AS c, g % 3 AS d, g % 13 AS e FROM generate_series(0, 999) g;
