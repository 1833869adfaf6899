package e2e

import (
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirsql"
)

// Orders go through Kafka, are looked up and summed, and reach PostgreSQL by three ways: as
// upserts, through a topic of upserts, and through a topic of changes.
func TestSQLThroughKafkaAndPostgres(t *testing.T) {
	b := broker{address: testenv.Server(t, "kafka")}
	database, err := url.Parse(testenv.Server(t, "postgres"))
	must(t, err)
	admin, topics := kadm.NewClient(b.connect(t)), []string{"sql-orders", "sql-upserts", "sql-changes"}
	_, err = admin.CreateTopics(t.Context(), 3, 1, nil, topics...)
	must(t, err)
	for ready := false; !ready; { // a broker learns of a new topic a little later
		ends, err := admin.ListEndOffsets(t.Context(), topics...)
		ready = err == nil && ends.Error() == nil && len(ends) == len(topics)
	}
	psql(t, `CREATE SCHEMA shop;
		CREATE TABLE shop.items AS SELECT i AS id, 'kind ' || i % 3 AS kind FROM generate_series(0, 8) AS i;
		CREATE TABLE shop.totals (way text, kind text, cents numeric(20, 2), PRIMARY KEY (way, kind))`)

	password, _ := database.User.Password()
	tables := fmt.Sprintf(`
		CREATE TABLE numbers (n INT) WITH ('connector' = 'datagen', 'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '2000');
		CREATE TABLE orders (item INT, cents DECIMAL(10, 2), pt AS PROCTIME()) WITH ('connector' = 'kafka', 'topic' = 'sql-orders', 'format' = 'avro', %[1]s);
		CREATE TABLE upserts (kind STRING PRIMARY KEY NOT ENFORCED, cents DECIMAL(20, 2))
			WITH ('connector' = 'upsert-kafka', 'topic' = 'sql-upserts', 'key.format' = 'raw', 'value.format' = 'json', %[1]s);
		CREATE TABLE changes WITH ('connector' = 'kafka', 'topic' = 'sql-changes', 'format' = 'debezium-json', 'key.format' = 'raw', %[1]s)
			LIKE upserts (EXCLUDING OPTIONS);
		CREATE TABLE items (id INT, kind STRING) WITH ('table-name' = 'shop.items', %[2]s);
		CREATE TABLE totals (way STRING, kind STRING, cents DECIMAL(20, 2), PRIMARY KEY (way, kind) NOT ENFORCED) WITH ('table-name' = 'shop.totals', %[2]s);
		CREATE VIEW sums AS SELECT COALESCE(kind, 'none') AS kind, SUM(cents) AS cents
			FROM orders LEFT JOIN items FOR SYSTEM_TIME AS OF orders.pt ON item = id GROUP BY COALESCE(kind, 'none');`,
		fmt.Sprintf("'properties.bootstrap.servers' = '%s', 'scan.bounded.mode' = 'latest-offset'", b.address),
		fmt.Sprintf("'connector' = 'jdbc', 'url' = 'jdbc:postgresql://%s%s', 'username' = '%s', 'password' = '%s'", database.Host, database.Path, database.User.Username(), password))
	for i, inserts := range []string{
		"INSERT INTO orders SELECT n % 10, n * 0.01 FROM numbers;",
		"INSERT INTO totals SELECT 'direct', * FROM sums; INSERT INTO upserts SELECT * FROM sums; INSERT INTO changes SELECT * FROM sums;",
		"INSERT INTO totals SELECT 'upserts', * FROM upserts; INSERT INTO totals SELECT 'changes', * FROM changes;",
	} {
		must(t, weir.Run(t.Context(), fmt.Sprint("sql-", i), func(job *weir.Job) {
			weirsql.New(job).Exec(tables + "EXECUTE STATEMENT SET BEGIN " + inserts + " END")
		}, weir.Config{Parallelism: 2, Keys: map[string]string{"restart-strategy.type": "none"}, Logger: slog.New(slog.DiscardHandler)}))
	}

	got := psql(t, "SELECT * FROM shop.totals ORDER BY 1, 2")
	want := psql(t, `SELECT way, COALESCE(kind, 'none'), SUM(n * 0.01)
		FROM unnest('{direct, upserts, changes}'::text[]) AS way, generate_series(1, 2000) AS n LEFT JOIN shop.items ON n % 10 = id GROUP BY 1, 2 ORDER BY 1, 2`)
	if len(want) != 12 || !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
