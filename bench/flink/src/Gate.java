import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Holds the source before event number {@code limit}. */
final class Gate {
    private static final List<Runnable> WAKES = new CopyOnWriteArrayList<>();
    private static volatile long limit = Long.MAX_VALUE;

    private Gate() {}

    static long limit() {
        return limit;
    }

    static void subscribe(Runnable wake) {
        WAKES.add(wake);
    }

    static void moveTo(long to) {
        limit = to;
        WAKES.forEach(Runnable::run);
    }
}
