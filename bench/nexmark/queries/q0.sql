-- Every bid, unchanged: the cost of the source and the sink.
CREATE TABLE q0 (
  auction BIGINT, bidder BIGINT, price BIGINT, `dateTime` TIMESTAMP(3), extra STRING
) WITH ('connector' = 'checksum');

INSERT INTO q0
SELECT auction, bidder, price, `dateTime`, extra FROM bid;
