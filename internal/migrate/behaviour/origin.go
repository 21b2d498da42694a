package behaviour

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Origin is what the source said when a plan was made, as a checksum of each fact. It tells an edit
// of the plan from a later change to the source, and no search and replace in the plan can alter it.
type Origin map[uint64]uint32

const originEntryBytes = 12

// Record takes the origin of a plan for these sources.
func Record(s Source) Origin {
	origin := Origin{}
	for name, f := range factsOf(s.Serving) {
		origin[xxhash.Sum64String(name)] = checksum(f.text)
	}
	return origin
}

func checksum(text string) uint32 {
	if text == "" {
		return 0
	}
	return uint32(xxhash.Sum64String(text)) | 1
}

// said reports whether the named fact had this text, which is "" if it was absent.
func (o Origin) said(name, text string) bool { return o[xxhash.Sum64String(name)] == checksum(text) }

// MarshalText writes lines of base 64. The first byte is the format, so that the text is never empty.
func (o Origin) MarshalText() ([]byte, error) {
	const lineBytes = 120
	packed := []byte{1}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		packed = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(packed, name), o[name])
	}
	var lines []string
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, packed), lineBytes) {
		lines = append(lines, string(line))
	}
	return []byte(strings.Join(lines, "\n")), nil
}

// UnmarshalText reads what MarshalText wrote.
func (o *Origin) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(string(text)), ""))
	if err != nil || len(packed)%originEntryBytes != 1 || packed[0] != 1 {
		return errors.New("its origin is damaged; make the plan again")
	}
	*o = Origin{}
	for entry := range slices.Chunk(packed[1:], originEntryBytes) {
		(*o)[binary.BigEndian.Uint64(entry)] = binary.BigEndian.Uint32(entry[8:])
	}
	return nil
}
