package view

import (
	"esctl/internal/load"
	"esctl/internal/render"
	"esctl/internal/words"
)

// Imported shows what became of a file's documents.
func Imported(page *render.Page, r load.Result) {
	const shown = 10
	docs := words.Count(r.Docs, "document")
	if r.Complete() {
		page.Verdict(render.Good, "%s has every document of the file: %s.", r.Index, words.Number(r.Docs))
	} else {
		page.Verdict(render.Bad, "%s lacks %s of the file's %s.", r.Index, words.Number(int64(len(r.Refused))+r.Missing), docs)
	}
	page.Text("This run wrote %s. The index holds %s.", words.Number(r.Written), words.Number(r.Held))
	if r.Replaced > 0 {
		page.Text("It replaced %s of an earlier version.", words.Count(r.Replaced, "document"))
	}
	if r.Missing > 0 {
		page.Text("The count is short by %s: the file has some ids twice, or documents were deleted from the index.", words.Number(r.Missing))
	}
	if len(r.Translations) > 0 {
		page.Heading("Translated")
		differences(page, r.Translations)
	}
	if len(r.Refused) == 0 {
		return
	}
	page.Heading("Refused")
	for _, refusal := range r.Refused[:min(len(r.Refused), shown)] {
		if refusal.ID == "" {
			page.Text("Line %d: %s", refusal.Line, refusal.Reason)
		} else {
			page.Text("Line %d, %q: %s", refusal.Line, refusal.ID, refusal.Reason)
		}
	}
	if len(r.Refused) > shown {
		page.Note("-o json lists all %s.", words.Number(len(r.Refused)))
	}
	page.Note("If you fix the index, run the same command again. If you fix the file, add --merge to it.")
}
