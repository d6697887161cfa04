CREATE TABLE orders (id INT PRIMARY KEY, customer INT NOT NULL, total INT NOT NULL);

INSERT INTO orders
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 200)
SELECT 200 * a.n + b.n, 200 * (a.n - 1) + b.n, 0 FROM numbers a, numbers b;

CREATE INDEX by_customer ON orders (customer);
