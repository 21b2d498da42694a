package simulation

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/migrate"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/stored"
)

var (
	schedules = flag.Int("schedules", 500, "how many schedules to run")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first schedule")
)

// TestSchedules draws every choice from the seed. Goroutines that wake at one instant may still take
// their turns in another order, so a failure comes with its whole history.
func TestSchedules(t *testing.T) {
	runSchedules(t, *schedules, (*schedule).run, map[int][]string{
		100: {"swap " + string(asleep), "block " + string(killedLate), "bulk " + string(late), "lost disk", "taken over", "rollback done"},
		500: {"reads done", "reads back done", "follower came back", "paused a process", "after-swap made up for"},
	})
}

// runSchedules is given lists of events that are sure to have happened in so many schedules.
func runSchedules(t *testing.T, count int, run func(*schedule), expected map[int][]string) {
	happened, dir := map[string]int{}, t.TempDir()
	for seed := *firstSeed; seed < *firstSeed+uint64(count) && !t.Failed(); seed++ {
		synctest.Test(t, func(t *testing.T) {
			s := &schedule{dir: filepath.Join(dir, fmt.Sprint(seed)), random: rand.New(rand.NewPCG(seed, 1)), happened: map[string]int{}}
			run(s)
			if s.failure != "" {
				t.Errorf("seed %d: %s\n%s", seed, s.failure, strings.Join(s.history, "\n"))
			}
			for event, count := range s.happened {
				happened[event] += count
			}
			_ = os.RemoveAll(s.dir) // as does the end of the test
		})
	}
	for _, event := range slices.Sorted(maps.Keys(happened)) {
		t.Logf("%6d %s", happened[event], event)
	}
	for enough, events := range expected {
		for _, event := range events {
			if happened[event] == 0 && count >= enough && !t.Failed() {
				t.Errorf("%q never happened", event)
			}
		}
	}
}

// schedule is two operators at work on one alias, with the same plan or with one each.
type schedule struct {
	dir       string
	lateness  time.Duration // of a request that lands late, on average
	roundTrip time.Duration // of every request, unless 0
	rivals    bool          // the operators have a plan each
	pending   sync.WaitGroup

	mu        sync.Mutex
	random    *rand.Rand
	world     *world
	far       *world // that has the target: world, or another
	blockedAt time.Time
	blocker   *process // of the source
	shop      shop
	started   time.Time
	happened  map[string]int
	history   []string
	failure   string
}

func (s *schedule) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *schedule) roll(n int) (rolled int) {
	s.locked(func() { rolled = s.random.IntN(n) })
	return rolled
}

func (s *schedule) later(after time.Duration, do func()) {
	s.pending.Go(func() {
		time.Sleep(after)
		do()
	})
}

func (s *schedule) log(format string, args ...any) {
	if s.failure == "" {
		s.history = append(s.history, fmt.Sprintf("%8.3f ", time.Since(s.started).Seconds())+fmt.Sprintf(format, args...))
	}
}

func (s *schedule) fail(format string, args ...any) {
	if s.failure == "" {
		s.failure = fmt.Sprintf(format, args...)
	}
}

type operator struct {
	name string
	plan *plan.Plan
}

// openCluster makes one cluster for both the source and the target.
func (s *schedule) openCluster(checksAliases bool) {
	s.world, s.shop.s = &world{indices: map[string]*index{}, checksAliases: checksAliases}, s
	s.far = s.world
}

func (s *schedule) run() {
	s.started, s.lateness = time.Now(), []time.Duration{20 * time.Millisecond, 300 * time.Millisecond, 2 * lease}[s.roll(3)]
	s.openCluster(s.roll(4) > 0)
	plain := s.roll(4) == 0
	s.shop.open(plain)
	mappings, _ := jsontree.Parse([]byte(mapping))
	first := plan.Plan{Source: alias, Alias: alias, Target: plan.Target{Index: "new", Shards: 2, Mappings: mappings}}
	if s.roll(3) == 0 {
		if first.ReadAlias = readAlias; s.roll(2) == 0 {
			s.shop.addReadAlias()
		}
	}
	second := first
	if plain {
		first.Backup, second.Backup = "shop.backup", "shop.backup"
	} else if s.rivals = s.roll(3) == 0; s.rivals {
		second.Target.Index = "other"
	}
	s.finish(s.compete(&first, &second))
}

// compete returns once the operators of the two plans have done their part.
func (s *schedule) compete(first, second *plan.Plan) []operator {
	operators := []operator{{"A", first}, {"B", second}}
	for _, o := range operators {
		s.pending.Go(func() { s.operate(o) })
	}
	if first.ReadAlias != "" {
		s.pending.Go(func() { s.moveReaders(operator{"R", first}) })
	}
	if s.roll(4) == 0 {
		s.pending.Go(func() { s.pauseAndResume(migrate.KeyOf(first)) })
	}
	s.pending.Wait()
	return operators
}

// operate mostly does what the migration's phase suggests, though the other operator may change that at any moment.
func (s *schedule) operate(o operator) {
	if o.plan.ReadAlias != "" { // so that readers are often on the target by then
		time.Sleep(time.Duration(s.roll(4)) * lease)
	}
	for range 4 {
		time.Sleep(time.Duration(s.roll(1+s.roll(int(3*lease/time.Millisecond)))) * time.Millisecond)
		if s.roll(5) == 0 {
			_ = os.RemoveAll(filepath.Join(s.dir, o.name))
			s.locked(func() { s.happened["lost disk"]++ })
		}
		s.try(o, "")
	}
}

// try runs a command, which may fail only for a reason.
func (s *schedule) try(o operator, name string) {
	command, err := s.command(o, name, name != "follow for long" || s.roll(3) == 0)
	s.locked(func() {
		if errors.Is(err, journal.ErrTakenOver) {
			s.happened["taken over"]++
		}
		if err != nil && !s.explains(err) {
			s.fail("nothing explains that %s's %s failed: %v", o.name, command, err)
		}
	})
}

var suggested = map[journal.Phase][]string{
	journal.Copied:     {"cutover", "cutover", "cutover", "cutover", "follow", "run", "abort"},
	journal.CutOver:    {"rollback", "rollback", "rollback", "rollback", "run", "cutover", "abort", "unblock"},
	journal.RolledBack: {"cutover", "cutover", "run", "abort", "rollback"},
}

// command runs one command as a process of its own. With no name it picks one.
func (s *schedule) command(o operator, name string, unlucky bool) (_ string, err error) {
	ctx, p := context.Background(), &process{s: s, name: o.name, unlucky: unlucky}
	defer s.locked(func() {
		if p.dead { // so nobody sees what it says
			err = errKilled
		}
		s.log("%s: %s ended: %v", o.name, name, err)
		s.checkLifted(p, err)
		if p.alertGuard(0); err == nil {
			s.happened[name+" done"]++
		} else if p.dead || errors.Is(err, journal.ErrTakenOver) {
			s.happened[name+" cut short"]++
		}
	})
	env := p.env(migrate.KeyOf(o.plan))
	m, err := migrate.Open(ctx, env, o.plan, filepath.Join(s.dir, o.name, "plan.yaml"))
	if err != nil {
		return name, err
	}
	if name == "" {
		j, err := journal.Open(ctx, p.from, migrate.KeyOf(o.plan))
		if err != nil {
			return name, err
		}
		choices := append(slices.Clip(suggested[j.Record().Phase]), "run")
		name = choices[s.roll(len(choices))]
	}
	s.locked(func() { s.log("%s: %s", o.name, name) })
	switch name {
	case "run":
		_, err = m.Run(ctx, false)
	case "follow", "follow for long":
		bounded, stop := context.WithTimeout(ctx, map[string]time.Duration{"follow": 2 * lease, "follow for long": 5 * lease}[name])
		defer stop()
		_, err = m.Run(bounded, true)
	case "cutover":
		_, err = m.Cutover(ctx, migrate.CutoverOptions{MaxBlock: lease, Hooks: s.hooks(p)})
	case "reads":
		err = s.cutOverReads(ctx, m)
	case "reads back":
		_, err = m.RollbackReads(ctx)
	case "rollback":
		_, err = m.Rollback(ctx, migrate.RollbackOptions{MaxBlock: lease, Hooks: s.hooks(p)})
	case "abort":
		_, err = m.Abort(ctx)
	case "cleanup":
		_, err = m.Cleanup(ctx)
	case "unblock":
		_, err = migrate.Recover(ctx, env, migrate.KeyOf(o.plan), "")
	}
	return name, err
}

func (s *schedule) runGuard(parent string, target journal.Key, token string) {
	p := &process{s: s, name: parent + "'s guard", unlucky: true}
	_, err := migrate.Recover(context.Background(), p.env(target), target, token)
	s.locked(func() { s.log("%s ended: %v", p.name, err) })
}

var (
	// Any schedule may see these: a kill, a sleep, or the other operator being there first.
	competing = regexp.MustCompile(`^killed$|has taken over|another esctl is working|--max-block|interrupted|is not complete|is being aborted|` +
		`no cut-over to roll back|use esctl migrate rollback|the target (new|own|pool-.) already exists|is serving|` +
		`is paused|nothing keeps the target in step|the user's command failed`)
	rivalPlan = regexp.MustCompile(`in the middle of its own|taken out of|no longer points at|migrated again|the target other already exists|read alias \S+ already exists`)
	spentPlan = regexp.MustCompile(`now an alias of its backup|the backup shop.backup already exists`)
	lateWrite = regexp.MustCompile(`differs from|the source holds \d+ documents? but|does not keep|arrived late`)
	lateIndex = regexp.MustCompile(`already exists|has taken the backup's name|is not the index that this migration made`)
)

func (s *schedule) landedLate(kind string) bool {
	return slices.ContainsFunc([]mishap{late, killedLate, asleep}, func(m mishap) bool { return s.happened[kind+" "+string(m)] > 0 })
}

func (s *schedule) explains(err error) bool {
	if l, pooled := s.shop.market.(*lodging); pooled && l.explains(err) {
		return true
	}
	message := err.Error()
	spent := s.happened["swap landed"] >= 2 && spentPlan.MatchString(message) // rolled back, then aborted
	return competing.MatchString(message) || s.across() && apart.MatchString(message) || spent || s.rivals && rivalPlan.MatchString(message) ||
		s.landedLate("bulk") && lateWrite.MatchString(message) || (s.landedLate("create") || s.landedLate("clone")) && lateIndex.MatchString(message)
}

func (s *schedule) must(o operator, names ...string) {
	for _, name := range names {
		if _, err := s.command(o, name, false); err != nil {
			s.fail("in the end, %s of %s failed: %v", name, o.plan.Target.Index, err)
		}
	}
}

// deleteStrayClones does so as the user would. A request to clone can land after an abort, if a later migration is
// blocking the source. The clone's name or mark then has the id of a journal that is gone.
func (s *schedule) deleteStrayClones(current *journal.Journal) {
	if !s.landedLate("clone") || s.happened["abort done"]+s.happened["abort cut short"] == 0 {
		return
	}
	maps.DeleteFunc(s.world.indices, func(name string, i *index) bool {
		return slices.ContainsFunc(append(slices.Collect(maps.Keys(i.Aliases)), name), func(label string) bool {
			owner := cloneOwner.FindStringSubmatch(label)
			return owner != nil && owner[1] != current.ID()
		})
	})
}

var cloneOwner = regexp.MustCompile(`\.esctl\.(?:clone|backup)\.(\w+)`)

// finish shows that whatever has happened, an operator on a new machine can unblock, cut over and clean up.
func (s *schedule) finish(operators []operator) {
	for _, o := range operators {
		s.must(o, "unblock")
	}
	s.shop.check()
	s.shop.checkBlocks()
	winner := operator{"C", operators[0].plan}
	if s.rivals { // one plan may have taken the other's target for its source, so only the blocks are judged
		if s.world.resolve(alias)[0].Name != "shop-1" {
			s.shop.checkBlocks(s.shop.old...)
		}
		return
	}
	// A request to create the target can land after an abort. That leaves an empty index for the user to delete.
	if stray := s.world.indices["new"]; stray != nil && !slices.ContainsFunc(stray.shards, func(s *shard) bool { return s.next > 0 }) && len(stray.Aliases) == 0 && s.landedLate("create") {
		s.must(winner, "abort")
		delete(s.world.indices, "new")
	}
	j, _ := journal.Open(context.Background(), s.observer(), migrate.KeyOf(winner.plan))
	if s.deleteStrayClones(j); j.Record().Phase == journal.Aborting && winner.plan.Backup != "" {
		s.must(winner, "abort") // run would finish it too, but might then find its plain index gone
	}
	if s.world.resolve(alias)[0].Name == "shop.backup" && s.world.indices["new"] == nil {
		return // rolled back and aborted, so the plan's plain index is no more
	}
	s.must(winner, "run", "cutover")
	s.checkAfterSwapHasRun(winner)
	s.shop.checkBlocks("shop-1", "shop-2", "shop.backup")
	s.must(winner, "cleanup", "run", "cutover", "cleanup")
	s.shop.check()
	for name, i := range s.world.indices {
		if name != "new" || slices.ContainsFunc(slices.Collect(maps.Keys(i.Aliases)), stored.IsHelper) {
			s.fail("%s is left, with the aliases %v", name, i.Aliases)
		}
	}
}
