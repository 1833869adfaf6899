import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.functions.ScalarFunction;

/** Runs the scripts that bench/nexmark gives it, one after another, and prints a JSON line for each. */
public final class Nexmark {
    private static final Pattern SET = Pattern.compile("SET '(.*?)' = '(.*)'");

    /** The arguments are "nexmark", any number of --set KEY=VALUE, and the scripts' files. */
    public static void main(String[] args) {
        try {
            Configuration config = configure();
            for (var rest = Arrays.asList(args).listIterator(1); rest.hasNext(); ) {
                String arg = rest.next();
                if (arg.equals("--set")) {
                    String[] pair = rest.next().split("=", 2);
                    config.setString(pair[0], pair[1]);
                } else {
                    System.out.println(run(Files.readString(Path.of(arg)), config.clone()));
                }
            }
        } catch (Exception | LinkageError e) {
            e.printStackTrace();
        }
        System.out.close(); // run now ends this process and removes its files
    }

    /** The tuning of the other workloads on the heap, and upstream's for the planner. */
    private static Configuration configure() {
        Configuration c = Tuning.configure(new Options(new String[] {"window"}), Path.of(System.getProperty("java.io.tmpdir")), 2);
        c.setString("execution.target", "local");
        c.setString("execution.attached", "true");
        c.setString("parallelism.default", "2");
        c.setString("pipeline.generic-types", "true"); // for the file sink's commit messages
        c.setString("table.optimizer.agg-phase-strategy", "TWO_PHASE");
        c.setString("table.optimizer.distinct-agg.split.enabled", "false");
        return c;
    }

    /** A script's statements end at the ends of lines, and the last is its INSERT. */
    private static String run(String script, Configuration config) throws Exception {
        Trial.current = new Trial();
        TableEnvironment tables = TableEnvironment.create(config);
        tables.createTemporarySystemFunction("count_char", CountChar.class);
        TableResult result = null;
        for (String statement : script.replaceAll("(?m)^--.*", "").strip().split("(?m);$")) {
            Matcher set = SET.matcher(statement.strip());
            if (set.matches()) {
                tables.getConfig().set(set.group(1).replace("''", "'"), set.group(2).replace("''", "'"));
            } else {
                result = tables.executeSql(statement);
            }
        }
        result.getJobClient().orElseThrow().getJobExecutionResult().get();
        return Trial.current.report();
    }

    /** How often a character of one byte is in a string. */
    public static final class CountChar extends ScalarFunction {
        public long eval(
                @DataTypeHint(value = "STRING", bridgedTo = StringData.class) StringData text,
                @DataTypeHint(value = "STRING", bridgedTo = StringData.class) StringData character) {
            byte wanted = ((BinaryStringData) character).byteAt(0);
            int count = 0;
            for (byte b : text.toBytes()) {
                count += b == wanted ? 1 : 0;
            }
            return count;
        }
    }
}
