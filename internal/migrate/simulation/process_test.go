package simulation

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"esctl/internal/migrate"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/pace"
	"esctl/internal/migrate/plan"
)

const lease = 2 * time.Second

var errKilled = errors.New("killed")

// mishap is what befalls a request that changes something.
type mishap string

const (
	killedBefore mishap = "killed before it is sent"
	killedAfter  mishap = "killed after it lands"
	killedLate   mishap = "killed, and it lands late"
	asleep       mishap = "asleep past the lease, with it in hand"
	repeated     mishap = "sent twice, as the answer is lost"
	late         mishap = "sent twice, and the first lands late"
)

// process is one run of esctl. A killed one can reach the cluster no more, so its code runs to an end
// without effect. All its fields are under the schedule's lock.
type process struct {
	s        *schedule
	name     string
	pace     *pace.Pace
	dead     bool
	wakes    time.Time
	guard    func() // if one is on duty
	unlucky  bool
	flushed  bool
	from, to *link // the same, unless the target is on another cluster
	sentSwap bool

	cutFromJournal bool // its writes to that fail
}

func (*process) Advance(string, int64, int64) {}
func (*process) Note(string, ...any)          {}

func (p *process) env(target journal.Key) migrate.Env {
	p.pace = pace.New(2, 0, p)
	p.pace.PageDocs = 4
	p.from = &link{process: p, world: p.s.world}
	if p.to = p.from; p.s.across() {
		p.to = &link{process: p, world: p.s.far}
	}
	env := migrate.Env{From: p.from.end(), To: p.to.end(), Pace: p.pace, Lease: lease}
	env.Surroundings = func(context.Context, plan.Scene, *behaviour.Intent) (none behaviour.Surroundings, _ error) {
		return none, nil
	}
	env.AliasBatch = 2
	env.Guard = func(token string) (func(), error) {
		p.s.mu.Lock()
		defer p.s.mu.Unlock()
		if p.s.random.IntN(2) == 0 { // or it dies with its parent's machine
			p.guard = func() { p.s.runGuard(p.name, target, token) }
		}
		return func() { p.s.locked(func() { p.guard = nil }) }, nil
	}
	return env
}

// alertGuard is for when the process has ended or fallen silent.
func (p *process) alertGuard(after time.Duration) {
	if guard := p.guard; guard != nil {
		p.guard = nil
		p.s.later(after, guard)
	}
}

// travel takes the time that a request needs to reach the cluster.
func (p *process) travel(ctx context.Context) error {
	var wait time.Duration
	p.s.locked(func() {
		wait = max(time.Until(p.wakes), 0) + cmp.Or(p.s.roundTrip, time.Duration(1+p.s.random.IntN(3000))*time.Microsecond)
	})
	time.Sleep(wait)
	return context.Cause(ctx)
}

func read[T any](ctx context.Context, p *link, step func(*world) (T, error)) (result T, err error) {
	if err := p.travel(ctx); err != nil {
		return result, err
	}
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	if p.dead {
		return result, errKilled
	} else if p.isCut() {
		return result, errPartitioned
	}
	p.s.shop.maybeWrite()
	return step(p.world)
}

func write[T any](ctx context.Context, p *link, what string, step func(*world) (T, error)) (result T, err error) {
	s := p.s
	if err := p.travel(ctx); err != nil {
		return result, err
	}
	land := func() (T, error) {
		s.shop.maybeWrite()
		result, err := step(p.world)
		if what == "swap" && err == nil {
			s.happened["swap landed"]++
			s.shop.moved = p.world != s.world
		}
		if err == nil {
			s.noteBlock(p, what)
		}
		if what != "journal" {
			s.log("%s: %s: %v", p.name, what, err)
			s.shop.check()
		}
		return result, err
	}
	landLate := func() {
		s.later(time.Duration(s.random.ExpFloat64()*float64(s.lateness)), func() { s.locked(func() { _, _ = land() }) })
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if p.dead {
		return result, errKilled
	}
	p.sentSwap = p.sentSwap || what == "swap"
	if p.isCut() || what == "journal" && p.cutFromJournal {
		return result, errPartitioned
	}
	if p.drawPartition(what); p.isCut() {
		if s.random.IntN(2) == 0 { // only the answer is lost
			_, _ = land()
		}
		return result, errPartitioned
	}
	chosen := p.draw(what)
	switch chosen {
	case asleep:
		nap := lease + time.Duration(s.random.Int64N(int64(4*lease)))
		p.wakes = time.Now().Add(nap)
		p.alertGuard(lease / 2)
		s.mu.Unlock()
		time.Sleep(nap)
		s.mu.Lock()
	case killedAfter, repeated:
		_, _ = land()
	case killedLate, late:
		landLate()
	}
	if p.dead = p.dead || strings.HasPrefix(string(chosen), "killed"); p.dead {
		return result, errKilled
	}
	if chosen == repeated || chosen == late {
		p.pace.NoteFailure(errors.New("no answer"))
	}
	return land()
}

// riskOf has things go wrong most often where that does most harm.
func riskOf(what string) (kind string, share float64) {
	kind, _, _ = strings.Cut(what, " ")
	return kind, map[string]float64{"swap": 0.4, "readers": 0.3, "block": 0.3, "unblock": 0.15, "delete": 0.3, "clone": 0.3, "resize": 0.3, "bulk": 0.06}[kind] + 0.02
}

func (p *process) draw(what string) mishap {
	kind, share := riskOf(what)
	if !p.unlucky || p.s.random.Float64() > share {
		return ""
	}
	all := []mishap{killedBefore, killedAfter, killedLate, asleep, asleep, repeated, late}
	chosen := all[p.s.random.IntN(len(all))]
	p.s.happened[string(chosen)]++
	p.s.happened[kind+" "+string(chosen)]++
	p.s.log("%s: %s: %s", p.name, what, chosen)
	return chosen
}
