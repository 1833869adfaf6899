import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.functions.LookupFunction;

/** The connector 'side-input': the numbers below 10,000, each with its digits, looked up by number. */
public final class SideInputTable implements DynamicTableSourceFactory, LookupTableSource {
    private static final List<List<RowData>> ROWS = new ArrayList<>();

    static {
        for (StringData label : Generator.pool(10_000, String::valueOf)) {
            ROWS.add(List.of(GenericRowData.of((long) ROWS.size(), label)));
        }
    }

    public static final class Lookup extends LookupFunction {
        @Override
        public Collection<RowData> lookup(RowData key) {
            long id = key.getLong(0);
            return id >= 0 && id < ROWS.size() ? ROWS.get((int) id) : List.of();
        }
    }

    @Override
    public String factoryIdentifier() {
        return "side-input";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public DynamicTableSource createDynamicTableSource(DynamicTableSourceFactory.Context context) {
        return this;
    }

    @Override
    public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
        return LookupFunctionProvider.of(new Lookup());
    }

    @Override
    public DynamicTableSource copy() {
        return this;
    }

    @Override
    public String asSummaryString() {
        return factoryIdentifier();
    }
}
