import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import java.util.function.ToLongFunction;
import org.apache.flink.api.connector.source.*;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;

/** The connector 'nexmark'. As upstream's, it leaves watermarks and projections to the planner. */
public final class NexmarkTable implements DynamicTableSourceFactory {
    private static final ConfigOption<Long> EVENTS = ConfigOptions.key("events").longType().noDefaultValue();
    private static final int LANES = 2, EVENTS_PER_POLL = 100;

    @Override
    public String factoryIdentifier() {
        return "nexmark";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of(EVENTS);
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        var helper = FactoryUtil.createTableFactoryHelper(this, context);
        helper.validate();
        long events = helper.getOptions().get(EVENTS);
        Trial.current.planSource(events);
        return new Scan(events);
    }

    private record Scan(long events) implements ScanTableSource {
        @Override
        public ChangelogMode getChangelogMode() {
            return ChangelogMode.insertOnly();
        }

        @Override
        public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
            return SourceProvider.of(new Lanes(events), LANES);
        }

        @Override
        public DynamicTableSource copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "nexmark";
        }
    }

    /** One split has the even indexes and one the odd, each with a checkpointed position. */
    private static final class Lanes implements Source<RowData, Lane, Long> {
        private final long events;

        Lanes(long events) {
            this.events = events;
        }

        @Override
        public Boundedness getBoundedness() {
            return Boundedness.BOUNDED;
        }

        @Override
        public SourceReader<RowData, Lane> createReader(SourceReaderContext context) {
            return new Reader(context, events);
        }

        @Override
        public SplitEnumerator<Lane, Long> createEnumerator(SplitEnumeratorContext<Lane> context) {
            return new Enumerator(context);
        }

        @Override
        public SplitEnumerator<Lane, Long> restoreEnumerator(SplitEnumeratorContext<Lane> context, Long state) {
            return new Enumerator(context);
        }

        @Override
        public SimpleVersionedSerializer<Lane> getSplitSerializer() {
            return new AsLong<>(Lane::next, Lane::new);
        }

        @Override
        public SimpleVersionedSerializer<Long> getEnumeratorCheckpointSerializer() {
            return new AsLong<>(n -> n, n -> n);
        }
    }

    private static final class Reader implements SourceReader<RowData, Lane> {
        private final Generator generator = new Generator();
        private final Trial trial = Trial.current;
        private final SourceReaderContext context;
        private final long events;
        private long next = -1;

        Reader(SourceReaderContext context, long events) {
            this.context = context;
            this.events = events;
        }

        @Override
        public void start() {
            if (next < 0) {
                context.sendSplitRequest();
            }
        }

        @Override
        public InputStatus pollNext(ReaderOutput<RowData> out) {
            if (next < 0 || next >= events) {
                return next >= events && trial.sourceMayClose() ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
            }
            long from = next, end = Math.min(from + LANES * EVENTS_PER_POLL, events);
            if (from < LANES) {
                trial.laneStarted();
            }
            for (; next < end; next += LANES) {
                out.collect(generator.event(next));
            }
            if (from < events / 2 && next >= events / 2) {
                trial.lanePassedHalf();
            }
            if (next >= events) {
                trial.laneEnded();
            }
            return InputStatus.MORE_AVAILABLE;
        }

        @Override
        public CompletableFuture<Void> isAvailable() {
            return new CompletableFuture<Void>().completeOnTimeout(null, 2, TimeUnit.MILLISECONDS);
        }

        @Override
        public List<Lane> snapshotState(long checkpointId) {
            return next < 0 ? List.of() : List.of(new Lane(next));
        }

        @Override
        public void addSplits(List<Lane> lanes) {
            next = lanes.get(0).next();
        }

        @Override
        public void notifyNoMoreSplits() {}

        @Override
        public void close() {}
    }

    private record Lane(long next) implements SourceSplit {
        @Override
        public String splitId() {
            return "lane-" + next % LANES;
        }
    }

    /** Gives lane k to reader k. A restored reader has its lane already and does not ask. */
    private record Enumerator(SplitEnumeratorContext<Lane> context) implements SplitEnumerator<Lane, Long> {
        @Override
        public void handleSplitRequest(int reader, String host) {
            context.assignSplit(new Lane(reader), reader);
        }

        @Override
        public Long snapshotState(long checkpointId) {
            return 0L;
        }

        @Override
        public void start() {}

        @Override
        public void addReader(int reader) {}

        @Override
        public void addSplitsBack(List<Lane> lanes, int reader) {}

        @Override
        public void close() {}
    }

    private record AsLong<V>(ToLongFunction<V> encode, LongFunction<V> decode) implements SimpleVersionedSerializer<V> {
        @Override
        public int getVersion() {
            return 1;
        }

        @Override
        public byte[] serialize(V value) {
            return ByteBuffer.allocate(Long.BYTES).putLong(encode.applyAsLong(value)).array();
        }

        @Override
        public V deserialize(int version, byte[] bytes) {
            return decode.apply(ByteBuffer.wrap(bytes).getLong());
        }
    }
}
