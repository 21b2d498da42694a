package tenants

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"strings"
)

// Assignment is how a small tenant's pool follows from its id.
type Assignment string

// The assignments. Applications compute them too, so they must never change.
const (
	ByHash   Assignment = "hash"   // CRC-32 (IEEE) of the id's UTF-8 bytes, modulo the pools
	ByModulo Assignment = "modulo" // the id, a whole number, modulo the pools
)

// Pool is the number of id's pool.
func (a Assignment) Pool(id string, pools int) (int, error) {
	if a == ByHash {
		return int(crc32.ChecksumIEEE([]byte(id)) % uint32(pools)), nil
	}
	rest := 0
	for _, digit := range []byte(id) {
		if digit < '0' || digit > '9' {
			return 0, fmt.Errorf("tenant %q is not a whole number, so it has no modulo; use --assign hash", id)
		}
		rest = (rest*10 + int(digit-'0')) % pools
	}
	return rest, nil
}

const maxNamePart = 100

// Alias is the name under which a tenant reads and writes.
func (p *Plan) Alias(id string) string { return AliasOf(p.Prefix, id) }

// AliasOf is Alias for the plan with that prefix.
func AliasOf(prefix, id string) string { return prefix + "-tenant-" + slug(id) }

// PoolAlias is the name of a pool, whatever its generation.
func (p *Plan) PoolAlias(number int) string { return p.stem(Pool, number) }

// Pattern matches the indices of one kind.
func (p *Plan) Pattern(kind Kind) string { return p.stem(kind, "*") }

func (p *Plan) stem(kind Kind, name any) string { return fmt.Sprintf("%s-%s-%v", p.Prefix, kind, name) }

func indexName(stem string, generation int) string { return fmt.Sprintf("%s-v%d", stem, generation) }

// slug is id as part of an index name. One that must be altered ends in a dot and a hash of the
// id. No unaltered one has a dot, so "Acme" and "acme" stay apart.
func slug(id string) string {
	safe := strings.Map(func(r rune) rune {
		if isNameRune(r) {
			return r
		}
		return '_'
	}, strings.ToLower(id))
	if safe == id && len(id) <= maxNamePart {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%.*s.%x", maxNamePart, safe, sum[:8])
}

func isNameRune(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '-' || r == '_'
}

// Routable reports whether an alias can carry id as its routing, which it reads as a comma list.
func Routable(id string) bool { return !strings.Contains(id, ",") && id == strings.TrimSpace(id) }
