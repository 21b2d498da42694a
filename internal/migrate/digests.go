package migrate

import (
	"context"
	"runtime/debug"

	"esctl/internal/migrate/access"
	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/verify"
)

// digestsFolder has a lock of its own, so that cutover --reads can use it beside a follower.
const digestsFolder = "digests"

// keepDigests has the link remember what it reads, and use what this machine remembers, until release is called.
func (e *ends) keepDigests(ctx context.Context) (release func()) {
	if e.Digests != nil {
		return func() {}
	}
	m, fixed := e.m, e.m.Plan.Digest()
	if build, known := debug.ReadBuildInfo(); known { // another release may convert differently
		fixed += build.Main.Version
	}
	basis := func(source string) string { return fixed + e.merge.Converters[source].Basis() }
	checkRights := func(ctx context.Context) error { return m.permit(ctx, access.Verify) }
	e.Digests = verify.OpenDigests(ctx, folder.At(m.folder.Path(digestsFolder)), basis, checkRights)
	e.Newcomers, _ = e.merge.Router.(verify.Newcomers)
	return func() {
		e.Digests.Close()
		e.Digests = nil
	}
}

// suspectListed has the ids that the last verification listed looked up again, as no remembered digest may overrule that.
func (m *Migration) suspectListed(survey verify.Survey) error {
	if survey.Fresh {
		return nil
	}
	for difference, damaged := range folder.Read[verify.Difference](m.folder, folder.DifferencesFile) {
		if damaged != nil {
			break
		}
		if err := survey.Suspect(difference.ID); err != nil {
			return err
		}
	}
	return nil
}

// copyAll makes the first copy, and leaves digests of all that it has read and written.
func (f *forward) copyAll(ctx context.Context) error {
	if !f.m.folder.IsTemporary() { // or no cut-over would find them
		defer f.ends.keepDigests(ctx)()
	}
	if _, err := f.Round(ctx, false); err != nil {
		return err
	}
	return f.FinishDigests(ctx)
}
