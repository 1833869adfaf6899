-- Every 2 seconds, the auctions with the most bids in the last 10.
CREATE TABLE q5 (
  auction BIGINT, bids BIGINT
) WITH ('connector' = 'checksum');

INSERT INTO q5
SELECT counted.auction, counted.bids
FROM (
  SELECT auction, COUNT(*) AS bids, window_start AS starttime, window_end AS endtime
  FROM TABLE(HOP(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
  GROUP BY auction, window_start, window_end
) AS counted
JOIN (
  SELECT MAX(bids) AS bids, starttime, endtime
  FROM (
    SELECT COUNT(*) AS bids, window_start AS starttime, window_end AS endtime
    FROM TABLE(HOP(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
    GROUP BY auction, window_start, window_end
  )
  GROUP BY starttime, endtime
) AS most
ON counted.starttime = most.starttime AND counted.endtime = most.endtime AND counted.bids >= most.bids;
