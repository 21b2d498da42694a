package view

import (
	"fmt"
	"strings"

	"esctl/internal/migrate/behaviour"
	"esctl/internal/render"
)

var fateLabels = map[behaviour.Fate]string{behaviour.Accepted: "Accepted", behaviour.Asked: "Asked for", behaviour.Carried: "Carried over"}

// differences continues a list of what changes, and then gives those that stop the swap a section each.
func differences(page *render.Page, all behaviour.Differences) {
	var lines []string
	for _, d := range all {
		if d.Fate != behaviour.Stops {
			lines = append(lines, fmt.Sprintf("%s (%s): %s", fateLabels[d.Fate], d.Name, d.What))
		}
	}
	page.Bullets(lines...)
	for _, d := range all {
		if d.Fate == behaviour.Stops {
			page.Heading("Stops the swap: %s", d.Name)
			page.Text("%s", d.What)
			way, details, _ := strings.Cut(d.Advice(), "\n") // what follows the first line may be for pasting
			page.Text("%s", way)
			if details != "" {
				page.Code(details)
			}
		}
	}
}
