import java.io.Serializable;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;

/**
 * A range of events that fall due at a steady rate, as in ../../flow.go. The tasks take the same
 * branches in the warm-up as after it, so that the JIT has nothing to compile again.
 */
record Flow(long first, long start, double period) {
    private static final long TICK_NANOS = 1_000_000;
    private static final List<Histogram> WAITS = new CopyOnWriteArrayList<>();
    private static volatile Flow current;

    /**
     * Starts a flow, and at each tick opens the gate to the events that are due, until all are. The
     * sinks must have had every event before its first.
     */
    static void pace(long first, long end, long perSecond) {
        long start = System.nanoTime();
        double period = 1e9 / perSecond;
        current = new Flow(first, start, period);
        while (Gate.limit() < end) {
            LockSupport.parkNanos(TICK_NANOS - (System.nanoTime() - start) % TICK_NANOS);
            Gate.moveTo(Math.min(end, first + (long) ((System.nanoTime() - start) / period) + 1));
        }
    }

    /** Returns the waits since the last call. The sinks must be idle. */
    static Histogram takeWaits() {
        Histogram all = new Histogram();
        WAITS.forEach(waits -> waits.moveTo(all));
        return all;
    }

    /** Notes how long after they were due events reach a sink. Each subtask gets its own copy. */
    static final class Stopwatch implements Serializable {
        private transient Histogram waits;

        void arrived(long i) {
            if (waits == null) {
                WAITS.add(waits = new Histogram());
            }
            Flow flow = current;
            waits.add(System.nanoTime() - flow.start - (long) ((i - flow.first) * flow.period));
        }
    }
}
