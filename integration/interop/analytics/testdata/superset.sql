CREATE DATABASE bi;
CREATE TABLE bi.sales (id INT, city STRING, amount DECIMAL(10,2), sold_at TIMESTAMP, sold_on DATE);
-- A Sunday at the end of a year, a Monday, a leap day and a Saturday.
INSERT INTO bi.sales VALUES
  (1, 'Oslo', 100.00, TIMESTAMP '2023-12-31 23:59:59.5', DATE '2023-12-31'),
  (2, 'Oslo', 2.25, TIMESTAMP '2024-01-01 00:00:00', DATE '2024-01-01'),
  (3, 'Paris', 7.50, TIMESTAMP '2024-02-29 13:45:10', DATE '2024-02-29'),
  (4, NULL, 9.00, TIMESTAMP '2024-08-17 06:07:08', DATE '2024-08-17');
CREATE VIEW bi.large_sales AS SELECT id FROM bi.sales WHERE amount > 8;
CREATE TABLE bi.visits (page STRING) PARTITIONED BY (day STRING);
INSERT INTO bi.visits VALUES ('old', '2024-01-01'), ('new', '2024-01-02');
