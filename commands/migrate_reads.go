package commands

import (
	"context"
	"fmt"

	"esctl/internal/render"
	"esctl/internal/view"
)

func runMigrateCutoverReads(ctx context.Context, a *app, options migrateCutoverOptions, m openedMigration) error {
	if err := options.hooks.checkNone("cutover"); err != nil {
		return err
	}
	preview, err := m.PreviewReads(ctx)
	if err != nil {
		return err
	}
	if !preview.AlreadyDone {
		if options.cutover.Checks, err = options.checks(ctx, a, m); err != nil {
			return err
		}
		if err := render.Print(a.stderr, render.Table, preview, view.BeforeReads(m.Plan)); err != nil {
			return err
		}
		if err := a.confirm(ctx, options.yes, fmt.Sprintf("Point %s at %s?", m.Plan.ReadAlias, m.Plan.Target.Index)); err != nil {
			return err
		}
	}
	result, err := m.CutoverReads(ctx, options.cutover)
	m.progress.Clear()
	if err != nil {
		return explainStop(a, options, m, m.Plan.ReadAlias, err)
	}
	if err := render.Print(a.stdout, options.format, result, view.ReadsMoved(options.planPath)); err != nil || !result.Stale {
		return err
	}
	return errFailed
}

func runMigrateRollbackReads(ctx context.Context, a *app, options migrateRollbackOptions, m openedMigration) error {
	if err := options.hooks.checkNone("rollback"); err != nil {
		return err
	}
	preview, err := m.PreviewRollbackReads(ctx)
	if err != nil {
		return err
	}
	if !preview.AlreadyDone {
		if err := a.confirm(ctx, options.yes, view.ReadsBackQuestion(preview)); err != nil {
			return err
		}
	}
	result, err := m.RollbackReads(ctx)
	if err != nil {
		return err
	}
	return render.Print(a.stdout, options.format, result, view.ReadsBack)
}
