INSERT INTO customers (name) VALUES ('Alan') RETURNING id, country, tier, balance;
INSERT INTO shop.orders (customer, price) VALUES (3, 2.5) RETURNING *;
SELECT * FROM shop.revenue;
SELECT * FROM ranked ORDER BY 1, 2, 4;
SELECT * FROM shop.countries;
