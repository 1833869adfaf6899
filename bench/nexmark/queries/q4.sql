-- The average winning price of each category: a join, and an aggregate of an aggregate.
CREATE TABLE q4 (
  category BIGINT, price BIGINT
) WITH ('connector' = 'checksum');

INSERT INTO q4
SELECT category, AVG(winning)
FROM (
  SELECT a.category, MAX(b.price) AS winning
  FROM auction AS a, bid AS b
  WHERE a.id = b.auction AND b.`dateTime` BETWEEN a.`dateTime` AND a.expires
  GROUP BY a.id, a.category
)
GROUP BY category;
