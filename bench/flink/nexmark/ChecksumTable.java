import java.util.List;
import java.util.Set;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.functions.sink.legacy.SinkFunction;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.legacy.SinkFunctionProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** The connector 'checksum', with the hash of ../../nexmark/answer.go. */
public final class ChecksumTable implements DynamicTableSinkFactory {
    private static final ConfigOption<String> TALLY = ConfigOptions.key("tally").stringType().noDefaultValue();

    @Override
    public String factoryIdentifier() {
        return "checksum";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of(TALLY);
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        var helper = FactoryUtil.createTableFactoryHelper(this, context);
        helper.validate();
        RowType row = (RowType) context.getPhysicalRowDataType().getLogicalType();
        String tally = helper.getOptions().get(TALLY);
        if (tally == null) {
            return new Table(row.getChildren(), false);
        }
        Trial.current.planTally();
        return new Table(row.getChildren().subList(0, row.getFieldIndex(tally)), true);
    }

    private record Table(List<LogicalType> hashed, boolean tallied) implements DynamicTableSink {
        @Override
        public ChangelogMode getChangelogMode(ChangelogMode requested) {
            return ChangelogMode.all();
        }

        @Override
        public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
            return SinkFunctionProvider.of(new Writer(hashed, tallied));
        }

        @Override
        public DynamicTableSink copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "checksum";
        }
    }

    private static final class Writer implements SinkFunction<RowData>, CheckpointedFunction {
        private final LogicalType[] types;
        private final LogicalTypeRoot[] roots;
        private final boolean tallied;
        private transient ListState<long[]> saved;
        private long count, checksum;

        Writer(List<LogicalType> hashed, boolean tallied) {
            types = hashed.toArray(LogicalType[]::new);
            roots = hashed.stream().map(LogicalType::getTypeRoot).toArray(LogicalTypeRoot[]::new);
            this.tallied = tallied;
        }

        @Override
        public void invoke(RowData row, Context context) {
            long hash = 0, times = 1;
            for (int i = 0; i < roots.length; i++) {
                hash = fold(hash, row.isNullAt(i) ? -1 : field(row, i));
            }
            if (tallied) {
                times = row.getLong(roots.length);
                Trial.current.tally(times);
            }
            if (row.getRowKind() == RowKind.UPDATE_BEFORE || row.getRowKind() == RowKind.DELETE) {
                times = -times;
            }
            count += times;
            checksum += times * fold(hash, 0);
        }

        private long field(RowData row, int i) {
            return switch (roots[i]) {
                case BIGINT -> row.getLong(i);
                case VARCHAR -> text((BinaryStringData) row.getString(i));
                case TIMESTAMP_WITHOUT_TIME_ZONE -> row.getTimestamp(i, 3).getMillisecond();
                case DECIMAL -> {
                    DecimalType type = (DecimalType) types[i];
                    yield row.getDecimal(i, type.getPrecision(), type.getScale()).toUnscaledLong();
                }
                default -> throw new IllegalArgumentException("the checksum has no hash for " + types[i]);
            };
        }

        private static long text(BinaryStringData s) {
            MemorySegment[] segments = s.getSegments();
            boolean whole = segments.length == 1;
            MemorySegment bytes = whole ? segments[0] : MemorySegmentFactory.wrap(s.toBytes());
            int at = whole ? s.getOffset() : 0, end = at + s.getSizeInBytes();
            long hash = end - at, tail = 0;
            for (; at + 8 <= end; at += 8) {
                hash = fold(hash, bytes.getLongLittleEndian(at));
            }
            for (; at < end; at++) {
                tail = tail << 8 | bytes.get(at) & 0xFF;
            }
            return fold(hash, tail);
        }

        private static long fold(long hash, long value) {
            long x = (hash ^ value) * 0x9E3779B97F4A7C15L;
            return x ^ x >>> 32;
        }

        @Override
        public void finish() {
            Trial.current.sinkFinished(count, checksum);
        }

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            saved = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("totals", Jobs.LONGS));
            for (long[] totals : saved.get()) {
                count += totals[0];
                checksum += totals[1];
            }
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            saved.update(List.of(new long[] {count, checksum}));
        }
    }
}
