// Package manual has only tests, which hold README.md and the pages in docs to the code.
//
// A fenced block is checked according to its language, and one in any other language fails:
//
//	go         Type-checked. A whole program is also built, as ./job.
//	console    Run in bash, in an empty folder for each page. A command follows "$ ", and its standard
//	           output follows it, with "…" for any text. Nothing but the page's own job may be called.
//	sh         Not run, but its packages, tests, scripts, subcommands, flags and keys must exist.
//	sql        Planned. That on PostgreSQL's page must name the connector's tables and columns.
//	yaml       Parsed, and unless it is another tool's, taken as a configuration with no warning.
//	json, csv  Parsed.
//	text       A layout or a message, which is not checked.
//
// A block after a line that ends with `NAME`: is that file in the page's folder. In the prose, links
// must resolve, and the commands, Go names, keys, variables and paths between backticks must exist.
//
// What a page leaves unsaid is in testdata/context.md.
package manual
