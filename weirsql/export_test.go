package weirsql

// ColumnsOf returns the names of a query's columns in order, which a map of them has lost.
func ColumnsOf(s *Session, query string) []string {
	q, _, _ := s.query(query) // Changes reports the mistake
	return q.Names
}
