package pool

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/migrate/verify"
)

// Report says what has become of the writes that reached the pool after the swap.
type Report struct {
	Carried int `json:"carried"` // to the target, by this command
	// Waiting are those that a sweep would carry. Only one who looks leaves any.
	Waiting int `json:"waiting,omitzero"`
	// Open are those that the user must decide on, in order of id.
	Open []verify.Difference `json:"open,omitzero"`
	// Unnamed is the most documents that were deleted from the pool, and cannot be named. They are among Suspects, if there are any.
	Unnamed  int64    `json:"unnamed_deletes,omitzero"`
	Suspects []string `json:"suspects,omitzero"`
	// Cleaning says that those may be a clean-up's own deletes, whose answer was lost.
	Cleaning bool `json:"cleaning,omitzero"`
	// Token stands for exactly the open and unnamed ones.
	Token string `json:"token,omitzero"`
}

// Settled reports whether the pool holds no write that the target has not been given, or the user given up.
func (r Report) Settled() bool { return r.Waiting == 0 && r.Token == "" }

func (p *Pool) report(ctx context.Context, complete bool) (r Report, err error) {
	open := p.open()
	slices.SortFunc(open, func(a, b *straggler) int { return strings.Compare(a.ID, b.ID) })
	if complete && p.missing > 0 {
		if r.Suspects, err = p.suspects(ctx); err != nil {
			return r, err
		}
		if p.cleaning() || len(r.Suspects) > 0 {
			r.Unnamed, r.Cleaning = p.missing, p.cleaning()
		} else if len(open) == 0 { // the target has deleted them too
			p.forgetMissing()
		}
	}
	digest := sha256.New()
	for _, s := range open {
		if s.reason == "" {
			r.Waiting++
			continue
		}
		r.Open = append(r.Open, verify.Difference{ID: s.ID, Reason: s.reason})
		fmt.Fprintf(digest, "%q %t %d", s.ID, s.Pooled, s.SeqNo)
	}
	if count := int64(len(r.Open)) + r.Unnamed; count > 0 {
		r.Token = fmt.Sprintf("%d-%x", count, digest.Sum(nil)[:6])
	}
	return r, nil
}

func (p *Pool) forgetMissing() { p.left.Docs, p.missing = p.left.Docs-p.missing, 0 }
