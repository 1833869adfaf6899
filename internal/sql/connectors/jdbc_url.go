package connectors

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/table"
)

// jdbcParameters has libpq's name for each parameter of the JDBC driver that is accepted, or none if it means nothing here.
var jdbcParameters = map[string]string{
	"user": "user", "password": "password", "currentSchema": "search_path", "ApplicationName": "application_name",
	"connectTimeout": "connect_timeout", "options": "options",
	"sslmode": "sslmode", "sslrootcert": "sslrootcert", "sslcert": "sslcert", "sslkey": "sslkey", "sslpassword": "sslpassword",
	"stringtype": "", "reWriteBatchedInserts": "", "prepareThreshold": "", "defaultRowFetchSize": "",
	"tcpKeepAlive": "", "socketTimeout": "", "loginTimeout": "",
}

// postgresURL turns the options url, username and password into a URL for package postgres.
func postgresURL(spec *table.Spec) (string, error) {
	o := spec.Options
	text, ok := o.Lookup("url")
	if !ok {
		o.Require("url")
		return "", o.Mistakes()
	}
	rest, ok := strings.CutPrefix(text, "jdbc:postgresql://")
	server, query, _ := strings.Cut(rest, "?")
	parameters, err := url.ParseQuery(query)
	if !ok || err != nil || strings.Contains(server, "@") {
		return "", secretError("url", "it must be like jdbc:postgresql://host:5432/database?sslmode=require; no other database is supported")
	}
	settings := url.Values{}
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		switch name, known := jdbcParameters[key]; {
		case key == "ssl":
			if !strings.EqualFold(parameters.Get(key), "false") {
				settings.Set("sslmode", cmp.Or(parameters.Get("sslmode"), "verify-full"))
			}
		case !known: // it is not named, since it may be the rest of a password with a bare &
			return "", secretError("url", "it has a parameter that is not supported; these are: ssl, %s", strings.Join(slices.Sorted(maps.Keys(jdbcParameters)), ", "))
		case name == "":
			spec.Log.Warn("a parameter of the option 'url' has no effect", "table", spec.Name, "parameter", key)
		default:
			settings.Set(name, parameters.Get(key))
		}
	}
	for option, name := range map[string]string{"username": "user", "password": "password"} {
		if value, ok := o.Lookup(option); ok {
			settings.Set(name, value)
		}
	}
	return "postgres://" + server + "?" + strings.ReplaceAll(settings.Encode(), "+", "%20"), nil
}
