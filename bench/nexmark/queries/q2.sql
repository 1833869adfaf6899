-- The bids on one auction in 123.
CREATE TABLE q2 (
  auction BIGINT, price BIGINT
) WITH ('connector' = 'checksum');

INSERT INTO q2
SELECT auction, price FROM bid WHERE MOD(auction, 123) = 0;
