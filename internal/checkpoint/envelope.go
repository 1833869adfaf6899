package checkpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/weir/weir/internal/fault"
)

// The head and manifests are JSON behind one line, "<kind> <version> <CRC-32C>".
const (
	headKind      = "weir-head"
	manifestKind  = "weir-manifest"
	formatVersion = 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the CRC-32C of data, which all stored formats use.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func firstLine(kind string, body []byte) []byte {
	return fmt.Appendf(nil, "%s %d %08x", kind, formatVersion, Checksum(body))
}

// Seal encodes v as a record of the given kind.
func Seal[T any](kind string, v *T) ([]byte, error) {
	body, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	body = append(body, '\n')
	return append(append(firstLine(kind, body), '\n'), body...), nil
}

// Unseal reads what [Seal] wrote.
func Unseal[T any](kind string, data []byte) (*T, error) {
	line, body, _ := bytes.Cut(data, []byte("\n"))
	var version int
	if _, err := fmt.Sscanf(string(line), kind+" %d", &version); err == nil && version > formatVersion {
		return nil, fault.Permanentf("it has format version %d, and this version of Weir reads up to %d", version, formatVersion)
	}
	if !bytes.Equal(line, firstLine(kind, body)) {
		return nil, fmt.Errorf("%w: wrong header or checksum", fault.ErrCorrupt)
	}
	v := new(T)
	if err := json.Unmarshal(body, v); err != nil {
		return nil, fmt.Errorf("%w: %w", fault.ErrCorrupt, err)
	}
	return v, nil
}
