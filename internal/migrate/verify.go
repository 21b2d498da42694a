package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/migrate/access"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
	"esctl/internal/scan"
	"esctl/internal/words"
)

// Verification is the result of comparing every document.
type Verification struct {
	Source          string              `json:"source"`
	Target          string              `json:"target"`
	Phase           journal.Phase       `json:"phase"`
	Docs            int64               `json:"documents"`
	Differing       int                 `json:"differing"`
	Differences     []verify.Difference `json:"differences"` // the first few
	DifferencesFile string              `json:"differences_file,omitzero"`
	// Changing counts documents that were being rewritten faster than they could be compared.
	Changing int `json:"changing"`
	// Behind counts the source's operations that had not been applied when the comparison began.
	Behind int64 `json:"behind"`
	// Behaviour has the differences in behaviour that stop the swap or are accepted. It is nil if that was not compared.
	Behaviour behaviour.Differences `json:"behaviour,omitzero"`
}

// Equal reports whether no document differs, and no difference in behaviour stops the swap.
func (v *Verification) Equal() bool {
	return v.Differing == 0 && v.Behaviour.Err(behaviour.BeforeBlock) == nil
}

// Error lets a cut-over end with its verification.
func (v *Verification) Error() string {
	return fmt.Sprintf("%s differs from %s in %s", v.Target, v.Source, words.Count(v.Differing, "document"))
}

// differences fills in a verification. All are listed in a file, which the next run repairs from.
type differences struct {
	*Verification
	list    *folder.List[verify.Difference]
	path    string
	refused map[string]string // by id, the target's reason
}

func (m *Migration) newDifferences() *differences {
	return &differences{
		Verification: &Verification{Source: m.Plan.Source, Target: m.Plan.TargetLabel(), Phase: m.record().Phase},
		list:         folder.NewList[verify.Difference](m.folder, folder.DifferencesFile), path: m.folder.Path(folder.DifferencesFile),
	}
}

func (d *differences) add(found verify.Difference) error {
	if reason, refused := d.refused[found.ID]; refused {
		found.Reason = "refused by the target: " + reason
	}
	at, _ := slices.BinarySearchFunc(d.Differences, found, func(a, b verify.Difference) int { return strings.Compare(a.ID, b.ID) })
	d.Differences = slices.Insert(d.Differences, at, found)
	d.Differences, d.Differing, d.DifferencesFile = d.Differences[:min(len(d.Differences), shownDocs)], d.Differing+1, d.path
	return d.list.Add(found)
}

// close puts the list in place, and returns the verification as an error if anything differs.
func (d *differences) close(docs int64) error {
	d.Docs = docs
	if err := d.list.Close(); err != nil || d.Differing == 0 {
		return err
	}
	return d.Verification
}

// Verify compares every document and, until the target serves, how the two sides behave. It writes nothing to the
// cluster and takes no lease, so it can run beside a follower.
func (m *Migration) Verify(ctx context.Context) (*Verification, error) {
	v := verifier{m, m.newEnds()}
	found, err := v.compareDocs(ctx)
	if err == nil && !m.record().Phase.HasCutOver() {
		found.Behaviour, err = v.compareBehaviour(ctx)
	}
	return found, err
}

func (v verifier) compareBehaviour(ctx context.Context) (behaviour.Differences, error) {
	e := v.ends
	if err := e.reload(ctx); err != nil {
		return nil, err
	}
	if err := e.lookAtTarget(summarize(v.record()).Following); err != nil {
		return nil, err
	}
	if err := e.survey(ctx, behaviour.BeforeBlock); err != nil {
		return nil, err
	}
	all, err := e.differences()
	return slices.DeleteFunc(all, func(d behaviour.Difference) bool { return d.Fate == behaviour.Asked || d.Fate == behaviour.Carried }), err
}

// compareDocs compares every document's id, routing, version and content.
func (v verifier) compareDocs(ctx context.Context) (*Verification, error) {
	m, e := v.Migration, v.ends
	if err := m.checkCopied(); err != nil {
		return nil, err
	}
	record := m.record()
	if record.Phase == journal.CleaningUp || record.Phase == journal.CleanedUp {
		return nil, errCleanedUp
	}
	if err := m.permit(ctx, access.Verify); err != nil {
		return nil, err
	}
	if err := e.reload(ctx); err != nil {
		return nil, err
	}
	var survey verify.Survey
	var source []scan.Range
	err := m.gently(ctx, record.Total, func(ctx context.Context) (err error) {
		survey, source, err = v.surveyAll(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer m.folder.Close()
	defer survey.Close()
	if err := m.suspectListed(survey); err != nil {
		return nil, err
	}
	if busy := slices.Concat(e.Source.Unsure, e.Target.Unsure); len(busy) > 0 {
		m.Pace.Note("%s is taking writes, so its count could not be confirmed exactly against the shards' statistics. The cut-over confirms it while writes are blocked.", words.List(busy, 3))
	}

	found := m.newDifferences()
	found.refused = v.refusals()
	for _, whole := range source {
		if record.LastSwap == nil {
			found.Behind += max(0, whole.To-record.Sources.At(whole.Shard).Copied)
		}
	}
	suspects := verify.Suspects{Link: e.Link, Differs: found.add, Restless: func(string) { found.Changing++ }}
	for ids, err := range survey.Differing(verify.Batch) {
		for suspects.Add(ids...); err == nil && suspects.Len() > 0; {
			err = v.sift(ctx, &suspects)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := found.close(survey.Docs); !errors.Is(err, found.Verification) {
		return found.Verification, err
	}
	return found.Verification, nil
}

type verifier struct {
	*Migration
	ends *ends
}

func (v verifier) surveyAll(ctx context.Context) (survey verify.Survey, source []scan.Range, err error) {
	if v.folder.Create() != nil {
		if v.folder, err = folder.Temporary(); err != nil {
			return survey, nil, err
		}
	}
	if source, err = v.ends.Source.Since(ctx, nil); err != nil {
		return survey, nil, err
	}
	target, err := v.ends.Target.Since(ctx, nil)
	if err != nil {
		return survey, nil, err
	}
	survey, err = v.ends.Survey(ctx, verify.Extent{Ranges: source}, verify.Extent{Ranges: target}, v.folder.Dir)
	return survey, source, err
}

// refusals gives the reasons for the rejections that this machine knows of.
func (v verifier) refusals() map[string]string {
	losses, reasons := v.record().Losses, map[string]string{}
	for _, rejection := range losses.FirstRejected {
		reasons[rejection.ID] = rejection.Reason
	}
	for rejection, err := range folder.Read[journal.Rejection](v.folder, folder.RejectedFile) {
		if err == nil && losses.Rejected > shownDocs {
			reasons[rejection.ID] = rejection.Reason
		}
	}
	return reasons
}

// sift tells differences from lag, by waiting for a follower if there is one.
func (v verifier) sift(ctx context.Context, suspects *verify.Suspects) error {
	following, err := v.awaitFollower(ctx)
	if err != nil {
		return err
	}
	if err := v.ends.reload(ctx); err != nil {
		return err
	}
	if err := v.ends.refresh(ctx); err != nil {
		return err
	}
	if following {
		return suspects.Recheck(ctx, verify.Strikes)
	}
	return suspects.Recheck(ctx, 1)
}

// awaitFollower waits until a follower, on any machine, has applied the writes made so far.
func (v verifier) awaitFollower(ctx context.Context) (following bool, err error) {
	points, err := v.ends.Source.Checkpoints(ctx, v.ends.Source.Shards())
	for err == nil && v.old == nil {
		if err = v.journal.Reload(ctx); err != nil || !summarize(v.record()).Following {
			break
		}
		if lag(points, v.record().Sources) == 0 {
			return true, nil
		}
		if v.record().Lease.Waiting && !v.needsFollower {
			break
		}
		err = parallel.Sleep(ctx, pollInterval)
	}
	if err == nil && v.needsFollower {
		err = errNoFollower
	}
	return false, err
}
