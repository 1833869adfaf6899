package connectors

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/connector/kafka"
	"github.com/weir/weir/internal/sql/table"
)

// The properties of Kafka's clients that are honoured.
var (
	plainProperties = []string{
		"bootstrap.servers", "group.id", "auto.offset.reset", "isolation.level", "compression.type",
		"transaction.timeout.ms", "max.request.size", "security.protocol",
	}
	saslProperties = []string{"sasl.mechanism", "sasl.jaas.config"}
	tlsProperties  = []string{
		"ssl.truststore.type", "ssl.truststore.location", "ssl.truststore.certificates", "ssl.endpoint.identification.algorithm",
		"ssl.keystore.type", "ssl.keystore.location", "ssl.keystore.certificate.chain", "ssl.keystore.key",
	}
)

// readClientOptions reads how to reach the cluster.
func (t *kafkaTable) readClientOptions() error {
	o := t.Options.Under("properties.")
	t.brokers = o.Require("bootstrap.servers")
	protocol := o.Choice("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	logsIn, encrypts := strings.HasPrefix(protocol, "SASL"), strings.HasSuffix(protocol, "SSL")
	for _, key := range o.Keys() {
		switch family, _, _ := strings.Cut(key, "."); {
		case family != "sasl" && family != "ssl" && family != "security", key == "security.protocol":
		case !slices.Contains(saslProperties, key) && !slices.Contains(tlsProperties, key):
			return secretError("properties."+key, "it is not supported; logins are by PLAIN or SCRAM, and keys and certificates are unencrypted PEM")
		case family == "sasl" && !logsIn, family == "ssl" && !encrypts:
			return secretError("properties."+key, "it would not be used, since 'properties.security.protocol' is %s", protocol)
		}
	}
	if logsIn {
		login, err := saslLogin(o)
		if err != nil {
			return err
		}
		t.use(login)
	}
	if encrypts {
		config, err := tlsConfig(o)
		if err != nil {
			return err
		}
		t.use(kafka.TLS(config))
	}
	return nil
}

func (t *kafkaTable) use(option kafka.Option) {
	t.reading, t.writing = append(t.reading, option), append(t.writing, option)
}

func (t *kafkaTable) ignoreOtherProperties() {
	for _, key := range t.Options.Under("properties.").Keys() {
		if !slices.Contains(slices.Concat(plainProperties, saslProperties, tlsProperties), key) {
			ignore(t.Spec, "Weir has a Kafka client of its own", "properties."+key)
		}
	}
}

var (
	jaasSetting = regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEscape  = regexp.MustCompile(`\\(.)`)
)

func saslLogin(o *table.Options) (kafka.Option, error) {
	if !given(o, "sasl.mechanism") {
		o.Refuse("sasl.mechanism", "it is required: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	}
	settings := map[string]string{}
	for _, m := range jaasSetting.FindAllStringSubmatch(o.Text("sasl.jaas.config", ""), -1) {
		settings[m[1]] = jaasEscape.ReplaceAllString(m[2]+m[3]+m[4], "$1")
	}
	mechanism := o.Choice("sasl.mechanism", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
	if settings["username"] == "" || settings["password"] == "" || len(settings) > 2 {
		return nil, errors.Join(o.Mistakes(),
			secretError("properties.sasl.jaas.config", `it must set a user, a password and nothing else, as in: ScramLoginModule required username="..." password="...";`))
	}
	return kafka.SASL(mechanism, settings["username"], settings["password"]), nil
}

func tlsConfig(o *table.Options) (*tls.Config, error) {
	o.Choice("ssl.endpoint.identification.algorithm", "https") // the broker's name is always checked
	o.Choice("ssl.truststore.type", "PEM")
	o.Choice("ssl.keystore.type", "PEM")
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	trusted, err := store(o, "ssl.truststore.", "certificates")
	if err != nil {
		return nil, err
	}
	if trusted != nil {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(trusted) {
			return nil, errors.Join(o.Mistakes(), errors.New("the trust store in 'properties.ssl.truststore' has no PEM certificate"))
		}
	}
	own, err := store(o, "ssl.keystore.", "certificate.chain", "key")
	if own == nil {
		return config, err
	}
	pair, err := tls.X509KeyPair(own, own)
	if err != nil {
		return nil, errors.Join(o.Mistakes(), errors.New("the key store in 'properties.ssl.keystore' is not a PEM certificate with its unencrypted key"))
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

// maxStore is the most bytes that are read of a file of certificates.
const maxStore = 4 << 20

// pemBlock also matches a block on one line, which Kafka accepts and Go does not.
var pemBlock = regexp.MustCompile(`(-----BEGIN [A-Z ]+-----)([^-]*)(-----END [A-Z ]+-----)`)

// store returns the PEM text of a store, from its file and from options that hold parts of it, or nil if there is neither.
func store(o *table.Options, name string, parts ...string) (text []byte, err error) {
	o = o.Under(name)
	if path, ok := o.Lookup("location"); ok {
		if text, err = readStore(path); err != nil {
			return nil, fmt.Errorf("option 'properties.%slocation': %w", name, err)
		}
	}
	for _, key := range parts {
		if value, ok := o.Lookup(key); ok {
			text = append(append(text, '\n'), pemBlock.ReplaceAllString(value, "\n$1\n$2\n$3\n")...)
		}
	}
	return text, nil
}

func readStore(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	return io.ReadAll(io.LimitReader(f, maxStore))
}
