package connectors_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/testenv"
)

// A topic has one partition, and belongs to one test.
type topic struct {
	*testing.T
	address, name string
	client        *kgo.Client
}

func fakeCluster(t *testing.T, options ...kfake.Opt) string {
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

func onEachBroker(t *testing.T, test func(topic)) {
	t.Parallel()
	for name, address := range map[string]func(*testing.T) string{
		"fake": func(t *testing.T) string { return fakeCluster(t) },
		"real": func(t *testing.T) string { return testenv.Server(t, "kafka") },
	} {
		t.Run(name, func(t *testing.T) {
			k := topic{T: t, address: address(t), name: "t" + rand.Text()}
			var err error
			k.client, err = kgo.NewClient(kgo.SeedBrokers(k.address), kgo.DefaultProduceTopic(k.name), kgo.UnknownTopicRetries(-1),
				kgo.MetadataMinAge(10*time.Millisecond), kgo.DisableClientMetrics())
			must(t, err)
			t.Cleanup(k.client.Close)
			_, err = kadm.NewClient(k.client).CreateTopic(t.Context(), 1, 1, nil, k.name)
			must(t, err)
			test(k)
		})
	}
}

func (k topic) table(connector string, options ...string) tab {
	return tab{connector: connector, options: options}.with("properties.bootstrap.servers="+k.address, "topic="+k.name, "scan.bounded.mode=latest-offset")
}

func (k topic) produce(messages ...*kgo.Record) {
	must(k.T, k.client.ProduceSync(k.Context(), messages...).FirstErr())
}

// settled waits for the markers of committed transactions, which a broker writes later, and returns the table.
func (k topic) settled(d tab) tab {
	for admin := kadm.NewClient(k.client); ; {
		ends, err := admin.ListEndOffsets(k.Context(), k.name)
		must(k.T, err)
		stable, err := admin.ListCommittedOffsets(k.Context(), k.name)
		must(k.T, err)
		if stable[k.name][0].Offset >= ends[k.name][0].Offset {
			return d
		}
	}
}

// raw returns the messages as "+I key|value".
func (k topic) raw() []string {
	d := k.table("kafka", "key.format=raw", "key.fields=k", "value.format=raw", "value.fields-include=EXCEPT_KEY")
	d.columns = []types.Field{{Name: "k", Type: str}, {Name: "v", Type: str}}
	return k.settled(d).read(k.T)
}

func TestKafkaKeysAndMetadata(t *testing.T) {
	onEachBroker(t, func(k topic) {
		at := time.Now().Truncate(time.Second)
		k.produce(
			&kgo.Record{Key: []byte(`{"id":1}`), Value: []byte(`{"name":"ann"}`), Timestamp: at, Headers: []kgo.RecordHeader{{Key: "b"}, {Key: "a", Value: []byte("x")}}},
			&kgo.Record{Key: []byte(`{"id":1}`)},
			&kgo.Record{Value: []byte(`{"name":"bob"}`), Timestamp: at},
		)
		d := k.table("kafka", "format=json", "key.format=json", "key.fields=k_id", "key.fields-prefix=k_", "value.fields-include=EXCEPT_KEY")
		d.columns, d.metadata = []types.Field{idName[1], {Name: "k_id", Type: integer}}, []string{"offset", "partition", "topic"}
		same(k.T, d.read(k.T), "+I ann|1|0|0|"+k.name, "+I bob|NULL|2|0|"+k.name)

		d.metadata = []string{"headers", "timestamp"}
		records, err := d.records(k.T)
		must(k.T, err)
		if r := records[0].Tail; r.Word(3) != at.UnixMicro() || show(r.Row(2), []types.Field{{Type: integer}, {Type: str}, {Type: str}, {Type: str}, {Type: str}}) != "2|a|x|b|NULL" {
			k.Errorf("the first row is %s", show(r, d.fields()))
		}
		before := d.read(k.T)
		must(k.T, d.with("sink.transactional-id-prefix=sql", "properties.compression.type=zstd").insert(k.T, records))
		same(k.T, k.settled(d).read(k.T), append(before, before...)...)
		same(k.T, k.raw()[2:], `+I {"id":1}|{"name":"ann"}`, `+I {"id":null}|{"name":"bob"}`)

		k.produce(&kgo.Record{Key: []byte("{"), Value: []byte("{}")})
		_, err = d.with("json.ignore-parse-errors=true").records(k.T)
		fails(k.T, err, "its key")
		same(k.T, d.with("key.json.ignore-parse-errors=true").read(k.T), append(before, before...)...)
	})
}

func TestKafkaStartsAndEnds(t *testing.T) {
	onEachBroker(t, func(k topic) {
		first := time.Now().UnixMilli()
		for i := range int64(4) {
			k.produce(&kgo.Record{Value: fmt.Appendf(nil, "%d", i), Timestamp: time.UnixMilli(first + i)})
		}
		d := k.table("kafka", "format=csv")
		d.columns = idName[:1]
		for _, c := range [][]string{
			{"0123"},
			{"", "scan.startup.mode=latest-offset"},
			{"", "properties.group.id=" + k.name, "properties.auto.offset.reset=latest"},
			{"0123", "properties.group.id=other" + k.name},
			{"", "properties.group.id=other" + k.name},
			{"23", "scan.startup.mode=timestamp", fmt.Sprint("scan.startup.timestamp-millis=", first+2)},
			{"01", "scan.bounded.mode=timestamp", fmt.Sprint("scan.bounded.timestamp-millis=", first+2)},
			{
				"12", "scan.startup.mode=specific-offsets", "scan.startup.specific-offsets=partition:0,offset:1",
				"scan.bounded.mode=specific-offsets", "scan.bounded.specific-offsets=partition:0,offset:3",
			},
		} {
			if got := strings.ReplaceAll(strings.Join(d.with(c[1:]...).read(k.T), ""), "+I ", ""); got != c[0] {
				k.Errorf("%q: got %q", c, got)
			}
		}
		_, err := d.with("scan.startup.mode=specific-offsets", "scan.startup.specific-offsets=partition:1,offset:0").records(k.T)
		fails(k.T, err, "partition 1, offset 0")
	})
}

func TestKafkaChangelog(t *testing.T) {
	onEachBroker(t, func(k topic) {
		k.produce(&kgo.Record{Value: []byte(update)}, &kgo.Record{Key: []byte("1")})
		d := k.table("kafka", "format=debezium-json", "key.format=csv", "sink.delivery-guarantee=at-least-once")
		d.key = []int{0}
		d.write(k.T, "-D 1|bob")
		same(k.T, d.read(k.T), "-U 1|ann", "+U 1|bob", "-D 1|bob")
		d.metadata = []string{"offset"}
		same(k.T, d.read(k.T), "-U 1|ann|0", "+U 1|bob|0", "-D 1|bob|2")
		same(k.T, k.raw()[1:], `+I 1|{"before":{"id":1,"name":"bob"},"after":null,"op":"d"}`)
	})
}

func TestUpsertKafka(t *testing.T) {
	onEachBroker(t, func(k topic) {
		k.produce(&kgo.Record{Key: []byte("2")})
		d := k.table("upsert-kafka", "key.format=csv", "value.format=json")
		d.key = []int{0}
		d.write(k.T, "+I 1|ann", "+U 1|bob", "-D 1|bob")
		same(k.T, k.settled(d).read(k.T), "-D 2|NULL", "+U 1|ann", "+U 1|bob", "-D 1|NULL")
		k.produce(&kgo.Record{Value: []byte("{}")})
		_, err := d.with("value.fields-include=EXCEPT_KEY").records(k.T)
		fails(k.T, err, "its key: there is none")
	})
}

func TestKafkaSecurity(t *testing.T) {
	t.Parallel()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	oneLineKey := strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})), "\n", " ")
	server := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}, ClientAuth: tls.RequireAnyClientCert}

	address := fakeCluster(t, kfake.TLS(server), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "ann", `a "b" c=d`), kfake.SeedTopics(1, "t"))
	d := topic{address: address, name: "t"}.table("kafka", "format=csv",
		"properties.security.protocol=SASL_SSL", "properties.sasl.mechanism=SCRAM-SHA-512",
		`properties.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username='ann' password="a \"b\" c=d";`,
		"properties.ssl.keystore.certificate.chain="+certificate, "properties.ssl.keystore.key="+oneLineKey)
	_, err = d.records(t)
	fails(t, err, "certificate")
	d = d.with("properties.ssl.truststore.type=PEM", "properties.ssl.truststore.location="+folder(t, "ca.pem", certificate)+"/ca.pem")
	d.write(t, "+I 1|ann")
	same(t, d.read(t), "+I 1|ann")
}
