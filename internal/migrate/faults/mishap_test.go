//go:build unix

package faults

import (
	"slices"
	"strings"
	"syscall"
)

// moments are where a mishap does most harm. The last of each list is any request at all.
var moments = map[string][]trigger{
	"run": {
		{request: `^PUT /[^/]+$`, skip: 1}, {request: `_aliases`, skip: 2}, {request: `_bulk$`, skip: 2}, {request: `_settings$`, skip: 1},
		{request: `.`, skip: 70},
	},
	"cutover": {
		{request: `_aliases`, skip: 2}, {request: `_block/write$`}, {request: `to swap$`}, {request: `_bulk$`, skip: 6}, {request: `.`, skip: 200},
	},
	"rollback": {
		{request: `_settings$`}, {request: `_block/write$`}, {request: `to swap$`}, {request: `_bulk$`, skip: 3}, {request: `.`, skip: 80},
	},
}

// lastMoments are sure to come, so that a mishap lands even if its own moment does not.
var lastMoments = map[string]trigger{"run": {request: `.`, skip: 150}, "cutover": afterSwap, "rollback": afterSwap}

// mishap befalls a command while one of its requests is held. Flags repeat the command.
type mishap struct {
	name   string
	befall func(s *schedule, p *process, flags []string)
}

var (
	kill     = mishap{"kill -9", func(_ *schedule, p *process, _ []string) { p.kill() }}
	rollover = mishap{"rollover", (*schedule).rollOverDuring}
	mishaps  = []mishap{
		kill,
		{"kill -9 with the guard", func(_ *schedule, p *process, _ []string) { p.killWithItsGuard() }},
		{"lost disk", (*schedule).loseDisk},
		{"pause past the lease", (*schedule).pause},
		{"second operator", (*schedule).compete},
		{"snapshot", (*schedule).snapshotDuring},
		rollover,
	}
)

// suffer starts a command up to three times, each time with a mishap, or until it has moved the alias.
func (s *schedule) suffer(verb string, flags ...string) {
	movedBefore, _ := s.aliasMoved()
	flags = slices.Concat(flags, shortLease)
	victimFlags := flags
	if verb == "run" { // so that it cannot end before its moment
		victimFlags = slices.Concat(flags, []string{"--follow"})
	}
	for range s.random.IntN(4) {
		at := moments[verb][s.random.IntN(len(moments[verb]))]
		at.skip, at.acted = s.random.IntN(at.skip+1), s.random.IntN(2) == 0
		chosen := mishaps[s.random.IntN(len(mishaps))]
		if s.across() && s.random.IntN(3) == 0 {
			chosen = partition
		}
		p := s.persist([]trigger{at, lastMoments[verb]}, verb, victimFlags...)
		if chosen.name == rollover.name && !s.canRollOver(p) {
			chosen = kill
		}
		s.t.Logf("Mishap: %s, in %s at %s (the server has acted: %t).", chosen.name, verb, p.held.request, p.held.at.acted)
		chosen.befall(s, p, flags)
		s.history.count("mishap in " + verb + ": " + chosen.name)
		if moved, _ := s.aliasMoved(); moved != movedBefore {
			return
		}
	}
}

func (s *schedule) loseDisk(p *process, _ []string) {
	p.killWithItsGuard()
	s.operator = s.elsewhere()
}

// pause freezes the process, and has another machine do its job. It is woken after the next swap.
func (s *schedule) pause(p *process, flags []string) {
	p.proxy.stall()
	p.excuses = append(p.excuses, excuse{"it was frozen", lostLease + `|did not answer in time`})
	s.frozen = append(s.frozen, p)
	s.operator = s.elsewhere()
	s.persist(nil, p.verb(), flags...)
}

func (s *schedule) wakeFrozen() {
	for _, p := range s.frozen {
		p.wake()
		s.letEnd(p)
	}
	s.frozen = nil
}

// compete gives the same command on another machine, at the same time.
func (s *schedule) compete(p *process, flags []string) {
	second := s.elsewhere().start(p.verb(), append(flags, "-o", "json")...)
	contended := excuse{"it had a competitor", lostLease + `|another esctl is working`}
	p.excuses, second.excuses = append(p.excuses, contended), append(second.excuses, contended)
	if s.random.IntN(2) == 0 {
		second.wait()
	}
	p.release(pass)
	second.wait()
	s.letEnd(p)
	s.letEnd(second)
}

func (s *schedule) snapshotDuring(p *process, _ []string) {
	path := "/_snapshot/" + s.server.Repository(s.t) + "/nightly"
	s.startSnapshot(path)
	if s.isPlain() {
		p.excuses = append(p.excuses, excuse{"a snapshot kept an index from being deleted", `snapshot`})
	}
	p.release(pass)
	s.letEnd(p)
	await(s.t, "the snapshot ends", func() bool {
		return s.server.Must(s.t, "GET", path, "").Get("snapshots.0.state").Str != "IN_PROGRESS"
	})
}

// canRollOver says whether the alias is sure to stay on the sources meanwhile. The lease is renewed
// beside the work, so a held request to the journal holds nothing up.
func (s *schedule) canRollOver(p *process) bool {
	held := p.held.String()
	if s.across() && len(s.blocked(s.indices...)) > 0 { // no request to the target's server can refuse for what the source's does
		return false
	}
	return s.writeIndex && p.verb() != "rollback" && !strings.HasSuffix(held, "to swap") && !strings.Contains(held, "/_doc/")
}

func (s *schedule) rollOverDuring(p *process, _ []string) {
	s.rollOver()
	if p.verb() == "cutover" {
		p.excuses = append(p.excuses, excuse{"the alias was rolled over", `joined|rollover`})
	}
	p.release(pass)
	s.letEnd(p)
}

// letEnd waits for a process, which may fail only for a reason. A follower is stopped with Ctrl-C.
func (s *schedule) letEnd(p *process) {
	if moved, _ := s.aliasMoved(); !moved && slices.Contains(p.cmd.Args, "--follow") {
		p.excuses = append(p.excuses, excuse{"it was interrupted", `interrupt`})
		_ = p.cmd.Process.Signal(syscall.SIGINT) // it may have been taken over from
	}
	if p.wait() != 0 {
		s.accountFor(p)
	}
}
