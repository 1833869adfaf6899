-- The number of bids of each bidder in each 10 seconds of processing time.
-- Where the windows fall differs between runs, so each bidder's total is compared: with 'tally', a
-- row counts as many times as that column says, and only the columns before it are hashed.
-- At the end of input Weir emits the open windows, and Flink would drop them. So Flink's source
-- stays open until they have fired, and its clock stops at its last event, before that wait.
CREATE TABLE q12 (
  bidder BIGINT, bids BIGINT, starttime TIMESTAMP(3), endtime TIMESTAMP(3)
) WITH ('connector' = 'checksum', 'tally' = 'bids');

CREATE VIEW arrival AS SELECT *, PROCTIME() AS arrived FROM bid;

INSERT INTO q12
SELECT bidder, COUNT(*), window_start, window_end
FROM TABLE(TUMBLE(TABLE arrival, DESCRIPTOR(arrived), INTERVAL '10' SECOND))
GROUP BY bidder, window_start, window_end;
