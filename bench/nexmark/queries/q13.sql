-- Every bid, with a value looked up in a table of 10,000 rows.
-- Upstream loads them from a file with a connector that Flink 2 no longer has. Here they are
-- generated: Flink looks them up in an array, and Weir reads them as a bounded table.
CREATE TABLE q13 (
  auction BIGINT, bidder BIGINT, price BIGINT, `dateTime` TIMESTAMP(3), label STRING
) WITH ('connector' = 'checksum');

CREATE TABLE side_input (id BIGINT, label STRING) WITH ('connector' = 'side-input');

INSERT INTO q13
SELECT b.auction, b.bidder, b.price, b.`dateTime`, s.label
FROM (SELECT *, PROCTIME() AS arrived FROM bid) AS b
JOIN side_input FOR SYSTEM_TIME AS OF b.arrived AS s ON MOD(b.auction, 10000) = s.id;
