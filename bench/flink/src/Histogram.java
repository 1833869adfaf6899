/** Counts nanoseconds in 128 buckets for each power of two, as ../../histogram.go does. */
final class Histogram {
    private final long[] counts = new long[57 * 128];
    long records;
    private long longest;

    void add(long nanos) {
        nanos = Math.max(nanos, 0);
        int shift = Math.max(0, 64 - Long.numberOfLeadingZeros(nanos) - 8);
        counts[shift * 128 + (int) (nanos >> shift)]++;
        records++;
        longest = Math.max(longest, nanos);
    }

    /** Adds what this one holds to another, and empties it. */
    void moveTo(Histogram other) {
        for (int bucket = 0; bucket < counts.length; bucket++) {
            other.counts[bucket] += counts[bucket];
            counts[bucket] = 0;
        }
        other.records += records;
        other.longest = Math.max(other.longest, longest);
        records = 0;
        longest = 0;
    }

    /** The top of the bucket that holds the quantile, or zero if all are empty. */
    long quantile(double q) {
        long below = (long) ((records - 1) * q);
        for (int bucket = 0; bucket < counts.length; bucket++) {
            below -= counts[bucket];
            if (below < 0) {
                int shift = Math.max(0, bucket / 128 - 1);
                return Math.min(longest, ((bucket - shift * 128 + 1L) << shift) - 1);
            }
        }
        return 0;
    }
}
