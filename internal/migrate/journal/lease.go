package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/parallel"
)

// ErrTakenOver says that this process no longer holds the lease.
var ErrTakenOver = errors.New("another esctl has taken over this migration; see esctl migrate status")

// BusyError says that a process that is alive holds the lease.
type BusyError struct{ Lease }

func (e BusyError) Error() string {
	return fmt.Sprintf("another esctl is working on this plan: %s, as %s; wait for it, or stop it", e.Command, e.Process)
}

// tenure is the lease while this process holds it.
type tenure struct {
	token string
	end   context.CancelCauseFunc
	ended chan struct{} // renewing has stopped
}

func (l Lease) renewal() time.Duration { return min(time.Second, l.duration()/4) }

// Acquire takes the lease, and renews it until Release. It takes it at once from a holder that it
// displaces, and from any other that has stopped renewing it. The context ends if the lease is lost.
//
// Taking a lease does not stop its last holder, who may only be asleep. Revoking that one's grants does.
func (j *Journal) Acquire(ctx context.Context, lease Lease, displaces func(Lease) bool) (context.Context, error) {
	lease.Token = NewToken()
	var watched *Lease
	var expiry time.Time
	for {
		record := j.Record()
		holder := record.Lease
		switch {
		case j.saved.PrimaryTerm == 0:
			return nil, ErrTakenOver // and ended
		case holder != nil && holder.Token == lease.Token: // by a try whose answer was lost
			return j.keep(ctx, lease), nil
		case holder == nil || displaces(*holder) || watched != nil && *holder == *watched && time.Now().After(expiry):
			lease.Renewed = time.Now().UTC()
			record.Lease, record.Unrevoked = &lease, slices.Concat(record.Unrevoked, []string{lease.Token})
			if err := j.replace(ctx, record); err == nil {
				j.Note(func(r *Record) { *r = record })
				return j.keep(ctx, lease), nil
			} else if !cluster.IsConflict(err) && !cluster.IsNotFound(err) {
				return nil, fmt.Errorf("cannot write to the migration's journal: %w", err)
			}
		case watched != nil && watched.Token == holder.Token && *holder != *watched && !holder.Brief:
			return nil, BusyError{*holder}
		case watched == nil || *holder != *watched:
			// The holder's clock only shortens the wait, and never below a few renewals.
			wait := min(holder.duration(), max(time.Until(holder.Renewed.Add(holder.duration())), 3*holder.renewal()))
			watched, expiry = holder, time.Now().Add(wait)
		}
		if err := parallel.Sleep(ctx, lease.renewal()/10); err != nil {
			return nil, err
		}
		if err := j.Reload(ctx); err != nil {
			return nil, err
		}
	}
}

// keep renews the lease. That goes on after ctx has ended, while the holder cleans up.
func (j *Journal) keep(ctx context.Context, lease Lease) context.Context {
	work, stopWork := context.WithCancelCause(ctx)
	renewing, stopRenewing := context.WithCancelCause(context.WithoutCancel(ctx))
	j.held = &tenure{token: lease.Token, ended: make(chan struct{}), end: func(cause error) { stopWork(cause); stopRenewing(cause) }}
	go func() {
		defer close(j.held.ended)
		for parallel.Sleep(renewing, lease.renewal()) == nil {
			_ = j.save(renewing) // a lost lease ends the work, and any other failure may pass
		}
	}()
	return work
}

// Token is that of the lease that this process holds.
func (j *Journal) Token() string { return j.held.token }

// UpdateLease changes what the lease says of its holder.
func (j *Journal) UpdateLease(ctx context.Context, change func(*Lease)) error {
	return j.Update(ctx, func(r *Record) {
		lease := *r.Lease
		change(&lease)
		r.Lease = &lease
	})
}

// save writes the record, which renews the lease. Only a take-over can conflict with that, or an
// earlier try of this process.
func (j *Journal) save(ctx context.Context) error {
	select {
	case j.turn <- struct{}{}:
		defer func() { <-j.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for {
		record := j.Record()
		if record.Lease != nil {
			renewed := *record.Lease
			renewed.Renewed, record.Lease = time.Now().UTC(), &renewed
		}
		err := j.replace(ctx, record)
		if !cluster.IsConflict(err) && !cluster.IsNotFound(err) {
			return err
		}
		var current Record
		doc, err := j.fetch(ctx, &current)
		switch {
		case err != nil:
			return err
		case current.Lease == nil && record.Lease == nil && doc.Source == encoded(record):
			return nil // released, by a try whose answer was lost
		case current.Lease == nil || current.Lease.Token != j.held.token:
			j.held.end(ErrTakenOver)
			return ErrTakenOver
		}
		j.saved = doc
	}
}

// Release saves the record and gives up the lease.
func (j *Journal) Release(ctx context.Context) error {
	j.held.end(nil)
	<-j.held.ended
	return j.Update(ctx, func(r *Record) { r.Lease, r.Released = nil, j.held.token })
}
