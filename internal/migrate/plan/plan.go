// Package plan makes, saves and reads the description of a migration. It never changes a cluster.
package plan

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"esctl/internal/input"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/reshape"
	"esctl/internal/words"
)

// Version is the format of the plans that this release writes, unless they reuse segments.
const Version = 2

// A plan for a million attributes is within both limits. Parsing takes some hundreds of bytes for each value.
const (
	maxPlanBytes  = 32 << 20
	maxPlanValues = 1_500_000
)

// Plan is a migration as the user reads and edits it.
type Plan struct {
	Version       int              `yaml:"version" json:"version"`
	Cluster       Cluster          `yaml:"cluster" json:"cluster"`
	TargetCluster *Cluster         `yaml:"target_cluster,omitempty" json:"target_cluster,omitzero"`
	Translation   *Translation     `yaml:"translation,omitempty" json:"translation,omitzero"`
	Source        string           `yaml:"source" json:"source"`
	Selection     *Selection       `yaml:"selection,omitempty" json:"selection,omitzero"`
	Alias         string           `yaml:"alias" json:"alias"`
	ReadAlias     string           `yaml:"read_alias,omitempty" json:"read_alias,omitzero"`
	Backup        string           `yaml:"backup,omitempty" json:"backup,omitzero"`
	LeaveAliases  []string         `yaml:"leave_aliases,omitempty" json:"leave_aliases,omitzero"`
	Accept        []string         `yaml:"accept,omitempty" json:"accept,omitzero"`
	Adopt         bool             `yaml:"adopt,omitempty" json:"adopt,omitzero"`
	ReuseSegments bool             `yaml:"reuse_segments,omitempty" json:"reuse_segments,omitzero"`
	Hide          bool             `yaml:"hide,omitempty" json:"hide,omitzero"`
	Queries       []string         `yaml:"queries" json:"queries"`
	Period        *Period          `yaml:"period,omitempty" json:"period,omitzero"`
	Target        Target           `yaml:"target" json:"target"`
	Targets       []Part           `yaml:"targets,omitempty" json:"targets,omitzero"`
	Tenants       *Tenancy         `yaml:"tenants,omitempty" json:"tenants,omitzero"`
	Shape         reshape.Spec     `yaml:"shape" json:"shape"`
	Fields        Fields           `yaml:"fields,omitempty" json:"-"`
	Origin        behaviour.Origin `yaml:"origin,omitempty" json:"-"`
}

// Cluster identifies the cluster that a plan was made for.
type Cluster struct {
	Name string `yaml:"name" json:"name"`
	UUID string `yaml:"uuid" json:"uuid"`
}

// Target is the index to create. With several, it is the first, and the definition that all share.
type Target struct {
	Index    string         `yaml:"index" json:"index"`
	Shards   int            `yaml:"shards" json:"shards"`
	Replicas int            `yaml:"replicas" json:"replicas"`
	Settings *jsontree.Node `yaml:"settings" json:"settings"`
	Mappings *jsontree.Node `yaml:"mappings" json:"mappings"`
}

var comments = map[string]string{
	"version":        "An esctl migration plan. Edit it freely before the first `esctl migrate run`.\nAfter that only replicas, queries, read_alias, leave_aliases, accept and fields may change.",
	"cluster":        "The plan is refused on any other cluster.",
	"target_cluster": "The target is on this other cluster. Each command is told how to reach it, by --to-url or --to-context.",
	"translation":    "The engines between which the mapping, the settings and searches are translated. Stored scripts that are listed here are copied.",
	"source":         "What is copied.",
	"selection":      "Only the documents that match move. The source stays open for the others.",
	"alias":          "The name that serves the target after the cut-over.",
	"read_alias":     "The name that `cutover --reads` points at the target, ahead of the writers. It takes no writes. It can be added at any time.",
	"backup":         "The source is a plain index whose name becomes the alias. It is cloned to this name first.",
	"leave_aliases":  "Aliases that stay on the old indices. All others move to the target.",
	"accept":         "The differences in behaviour that do not stop the swap, by name.",
	"adopt":          "The target exists already. Whatever it holds is made to match the source.",
	"reuse_segments": "The run blocks writes for a moment, clones the source, and splits or shrinks the clone. Remove this to index every document again.",
	"hide":           "The new indices are hidden from patterns until they serve, and the old indices of a split from then on.",
	"queries":        "Searches that must give the same answers before the cut-over: files or folders, relative to this plan.",
	"target":         "The new index. To leave a field out, list it under shape.drop; fields missing here are added back.",
	"targets":        "All the new indices, and their tenants. Each has the replicas, settings and mappings above. The first is the one named there.",
	"tenants":        "The field that names a document's tenant, and the rule for one that is not listed above.\nWith source_routed, a rollback gives new documents their tenant's id as routing. That may be changed at any time.",
	"origin":         "Checksums of the source as it was planned for, which tell your edits from later changes to it. Leave them as they are.",
	"shape":          "How documents change. Each slot takes the attributes that the source maps as shown.",
	"fields":         "The source's attributes by slot, for `migrate rewrite` and `transform`. Add new ones at any time, by hand or with `migrate update-fields`.\nOne that is missing is searched in every slot, and cannot be sorted on, aggregated or transformed.",
}

// Digest identifies the parts of the plan that cannot change once documents have been copied.
func (p *Plan) Digest() string {
	fixed := []string{p.Source, p.Alias, p.Backup, p.Target.Index, fmt.Sprint(p.Target.Shards), p.Target.Settings.Canonical(), p.Target.Mappings.Canonical()}
	if p.Across() {
		fixed = append(fixed, p.TargetCluster.UUID)
	}
	if p.Selection != nil {
		fixed = append(fixed, p.Selection.spelled())
	}
	if p.Tenants != nil {
		fixed = append(fixed, p.spelledParts())
	}
	if p.Hide {
		fixed = append(fixed, "hide")
	}
	if p.Period != nil {
		fixed = append(fixed, p.Period.Names()...)
	}
	for _, nest := range p.Shape.Nest {
		fixed = append(fixed, nest.Field)
		if nest.List != "" {
			fixed = append(fixed, fmt.Sprintf("%q %q %q %q", nest.List, nest.From, nest.Flat, p.Shape.KeepFlat))
		}
		for _, slot := range slices.Sorted(maps.Keys(nest.Slots)) {
			fixed = append(fixed, slot, nest.Slots[slot].Canonical())
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q%s",
		fixed, p.Shape.Nested, p.Shape.Keep, p.Shape.Drop, p.Shape.Types, p.Shape.Spelled())))
}

// Save writes the plan with a comment on each part.
func (p *Plan) Save(path string) error { return input.Save(path, p.write) }

func (p *Plan) write(w io.Writer) error { return writeCommented(w, p, comments) }

func writeCommented(w io.Writer, value any, comments map[string]string) error {
	var document yaml.Node
	if err := document.Encode(value); err != nil {
		return err
	}
	for i := 0; i < len(document.Content); i += 2 {
		key := document.Content[i]
		key.HeadComment = comments[key.Value]
	}
	inlineSmallMaps(&document)
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(&document), encoder.Close())
}

// inlineSmallMaps writes definitions such as {type: keyword} on one line.
func inlineSmallMaps(node *yaml.Node) {
	small := node.Kind == yaml.MappingNode && len(node.Content) > 0 && len(node.Content) <= 4 && node.Content[0].Value == "type"
	for _, child := range node.Content {
		small = small && child.Kind == yaml.ScalarNode
		inlineSmallMaps(child)
	}
	if small {
		node.Style = yaml.FlowStyle
	}
}

// Load reads a plan, and refuses one that is incomplete or has keys it does not know.
func Load(path string) (*Plan, error) {
	if path == input.Stdin {
		return nil, errors.New("a plan must be a file, because a cache is kept beside it")
	}
	data, err := input.Read(path, nil, maxPlanBytes)
	if err != nil {
		return nil, err
	}
	p, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

func parse(data []byte) (*Plan, error) {
	values := 0
	for _, separator := range []string{",", ":", "[", "{", "- ", "-\n", "-\r", "?"} { // one comes with each
		values += bytes.Count(data, []byte(separator))
	}
	if values > maxPlanValues {
		return nil, fmt.Errorf("it has more than the limit of %s values", words.Number(maxPlanValues))
	}
	var header struct {
		Version int
		MergeBy string `yaml:"merge_by"`
		Moves   []struct{}
	}
	if err := yaml.Unmarshal(data, &header); err != nil {
		return nil, notAPlan(err)
	}
	switch {
	case header.Version < 1:
		return nil, errors.New("not a migration plan: it has no version; make one with esctl migrate plan")
	case header.Version > versionOfResizes:
		return nil, fmt.Errorf("the plan has version %d, but this esctl reads up to %d; upgrade esctl", header.Version, versionOfResizes)
	}
	p := new(Plan)
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if header.MergeBy != "" || header.Moves != nil {
		return nil, decodeSeries(decoder)
	}
	if err := decoder.Decode(p); err != nil {
		return nil, notAPlan(err)
	}
	return p, p.check()
}

func notAPlan(err error) error {
	reason := strings.TrimPrefix(err.Error(), "yaml: ")
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		reason, _, _ = strings.Cut(mismatch.Errors[0], " in type ")
	}
	return fmt.Errorf("not a valid migration plan: %s", reason)
}

func (p *Plan) check() error {
	switch {
	case p.Source == "":
		return errors.New("the plan names no source")
	case p.Target.Shards < 1 || p.Target.Replicas < 0:
		return errors.New("the target needs at least 1 shard and 0 replicas")
	case !p.Target.Mappings.Is(jsontree.Object):
		return errors.New("the target has no mappings")
	case p.Target.Settings != nil && !p.Target.Settings.Is(jsontree.Object):
		return errors.New("the target's settings must be keys with values")
	case p.Target.Index == p.Alias && !p.Across():
		return fmt.Errorf("the target and the alias cannot both be named %s", p.Alias)
	}
	if err := cmp.Or(checkName("target", p.Target.Index), checkName("alias", p.Alias)); err != nil {
		return err
	}
	if p.Backup != "" {
		if err := checkName("backup", p.Backup); err != nil {
			return err
		}
	}
	return cmp.Or(p.checkSelection(), p.checkAcross(), p.checkParts(), p.checkOverlap(), p.checkPeriod(), p.checkHiding(), p.checkReadAlias(), p.Shape.Check(), p.Fields.check(p.Shape))
}

// checkName accepts only the name of exactly one index, since esctl may later delete it.
func checkName(role, name string) error {
	switch {
	case name == "" || name == "." || name == "..":
		return fmt.Errorf("the %s has no name", role)
	case strings.ContainsAny(name, `\/*?"<>|,#: `) || strings.ContainsAny(name[:1], "_-+"):
		return fmt.Errorf(`%q cannot name the %s: a name has no spaces or \/*?"<>|,#: and does not start with _, - or +`, name, role)
	case role != "alias" && name != strings.ToLower(name):
		return fmt.Errorf("%q cannot name the %s: index names are lower case", name, role)
	}
	return nil
}
