package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/mapping"
	"esctl/internal/stored"
)

// checkReadAlias refuses a name that could not move to the target ahead of the writers.
func (p *Plan) checkReadAlias() error {
	name := p.ReadAlias
	switch {
	case name == "":
		return nil
	case slices.Contains([]string{p.Alias, p.Target.Index, p.Backup}, name):
		return fmt.Errorf("the read alias needs a name of its own, such as %s-read, and not %s", p.Alias, name)
	case slices.Contains(p.LeaveAliases, name):
		return fmt.Errorf("%s cannot be the read alias and also stay on the old indices", name)
	}
	for pattern := range strings.SplitSeq(p.Source, ",") {
		if pattern = strings.TrimSpace(pattern); mapping.Match(pattern, name) {
			return fmt.Errorf("the read alias %s matches the source %s, whose readers would then see the target too; choose another name", name, pattern)
		}
	}
	return checkName("alias", name)
}

// CheckReadOnly refuses a read alias that is stated to take writes, as links show it on the sources.
func CheckReadOnly(name string, links []stored.AliasLink) error {
	for _, link := range links {
		if link.Name == name && link.Writes() {
			return fmt.Errorf("%s writes to %s, but a read alias refuses writes; choose another name", name, link.Index)
		}
	}
	return nil
}

// reviewReadAlias takes the change that moves the sources' aliases.
func (b *builder) reviewReadAlias(ctx context.Context, change stored.AliasChange) error {
	name := b.Plan.ReadAlias
	switch {
	case name == "":
		return nil
	case slices.Contains(b.Aliases, name):
		b.note("%s is in use, so cutover --reads moves all its readers at once, and writes through it are refused from then on. "+
			"With a new name, readers can move one at a time.", name)
		return CheckReadOnly(name, change.Remove)
	}
	b.Aliases = append(b.Aliases, name)
	b.note("cutover --reads makes the read alias %s. Readers can then move to it one at a time, ahead of the writers.", name)
	return CheckUnused(ctx, b.to, "read alias", name)
}
