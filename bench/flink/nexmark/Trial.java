import java.util.Locale;
import java.util.LongSummaryStatistics;

/** The clock and the answer of one query, shared by the driver and the tasks, which run in one JVM. */
final class Trial {
    /** How long the source waits for windows in processing time, should a bid never be counted. */
    private static final long PATIENCE_NANOS = 60_000_000_000L;

    static volatile Trial current;

    private final LongSummaryStatistics halves = new LongSummaryStatistics();
    private long events, first, lastEvent, lastOutput, count, checksum;
    private boolean tallied;
    private long bids, bidsSeen;

    synchronized void planSource(long events) {
        if (this.events != events) {
            this.events = events;
            bids = Generator.bidsAmong(events);
        }
    }

    /** Keeps the source open until the sink has tallied every bid: see q12.sql. */
    synchronized void planTally() {
        tallied = true;
    }

    synchronized void laneStarted() {
        if (first == 0) {
            first = System.nanoTime();
        }
    }

    synchronized void lanePassedHalf() {
        halves.accept(System.nanoTime() - first);
    }

    synchronized void laneEnded() {
        lastEvent = System.nanoTime();
    }

    synchronized void tally(long seen) {
        bidsSeen += seen;
    }

    synchronized boolean sourceMayClose() {
        return !tallied || bidsSeen >= bids || System.nanoTime() - lastEvent > PATIENCE_NANOS;
    }

    synchronized void sinkFinished(long rows, long sum) {
        count += rows;
        checksum += sum;
        lastOutput = System.nanoTime();
    }

    /** Call it as the job ends, which is when the clock stops for a sink of Flink's own. */
    synchronized String report() {
        long nanos = (tallied ? lastEvent : lastOutput != 0 ? lastOutput : System.nanoTime()) - first;
        return String.format(Locale.ROOT,
                "{\"workload\":\"nexmark\",\"events_per_sec\":%.0f,\"warm_events_per_sec\":%.0f,\"count\":%d,\"checksum\":\"%016x\"}",
                events * 1e9 / nanos, events * 0.5e9 / (nanos - halves.getAverage()), count, checksum);
    }
}
