package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"gopkg.in/yaml.v3"

	"esctl/analyzers"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/words"
)

func parse(data []byte, docs []analyzers.Doc) (Config, error) {
	var root jsontree.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return Config{}, err
	}
	switch version, _ := strconv.Atoi(root.Get("version").Text()); {
	case version > Version:
		return Config{}, fmt.Errorf("it has version %d, but this esctl reads only up to %d; upgrade esctl", version, Version)
	case version < 1:
		return Config{}, fmt.Errorf("it needs the line \"version: %d\"", Version)
	}
	p := parser{Config: Config{severities: map[string]analyzers.Severity{}}}
	for _, doc := range docs {
		p.rules = append(p.rules, doc.Name)
	}
	err := each(&root, "key", []string{"version", "engine", "preset", "thresholds", "severities", "ignore", "components"}, p.section)
	return p.Config, err
}

type parser struct {
	Config
	rules []string
}

// lineError is a mistake on one line of the file.
type lineError struct {
	line int32
	error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.error) }

// each reads the members of an object whose keys must be among known, and gives errors their line.
func each(object *jsontree.Node, noun string, known []string, read func(key string, value *jsontree.Node) error) error {
	if !object.Is(jsontree.Object) && !object.Is(jsontree.Null) {
		return lineError{object.Pos.Line, fmt.Errorf("expected lines of the form \"%s: value\", but found %s", noun, object.Kind)}
	}
	for _, m := range object.Members {
		err := checkKnown(noun, m.Key, known)
		if err == nil && object.Get(m.Key) != m.Value {
			err = fmt.Errorf("%q is set twice", m.Key)
		}
		if err == nil {
			err = read(m.Key, m.Value)
		}
		if _, placed := errors.AsType[lineError](err); placed {
			return err
		} else if err != nil {
			return lineError{m.Pos.Line, err}
		}
	}
	return nil
}

func checkKnown(noun, word string, known []string) error {
	if slices.Contains(known, word) {
		return nil
	}
	choices := "; use one of " + strings.Join(known, ", ")
	if noun == "rule" {
		choices = "; see esctl rules"
	}
	return fmt.Errorf("unknown %s %q%s", noun, word, cmp.Or(words.DidYouMean(word, known), choices))
}

func (p *parser) section(key string, value *jsontree.Node) (err error) {
	switch key {
	case "engine":
		p.Engine, err = engine.ParseTarget(value.Text())
	case "preset":
		p.preset = value.Text()
		_, err = analyzers.PresetNamed(p.preset)
	case "thresholds":
		return each(value, "threshold", slices.Sorted(maps.Keys(thresholds())), p.threshold)
	case "severities":
		return each(value, "rule", p.rules, p.severity)
	case "components":
		return p.componentFiles(value)
	case "ignore":
		for _, entry := range value.List() {
			if err := p.ignore(entry); err != nil {
				return err
			}
		}
	}
	return err
}

func (p *parser) componentFiles(entries *jsontree.Node) error {
	var names []string
	for name := range entries.All() {
		names = append(names, name)
	}
	return each(entries, "name", names, func(name string, file *jsontree.Node) error {
		switch stars := strings.Count(name, "*"); {
		case file.Text() == "":
			return fmt.Errorf("%s needs a file, or the word %s", name, installed)
		case stars > 1 || strings.Count(file.Text(), "*") > stars:
			return fmt.Errorf("%s can have only one *, and its file can have a * only if the name does", name)
		}
		p.components = append(p.components, component{name, file.Text()})
		return nil
	})
}

func (p *parser) threshold(name string, value *jsontree.Node) error {
	set, err := thresholds()[name](value.Text())
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	p.thresholds = append(p.thresholds, set)
	return nil
}

func (p *parser) severity(rule string, value *jsontree.Node) error {
	var severity analyzers.Severity
	if word := value.Text(); !strings.EqualFold(word, "off") && severity.UnmarshalText([]byte(word)) != nil {
		return fmt.Errorf("unknown severity %q; use error, warning, info or off", word)
	}
	p.severities[rule] = severity
	return nil
}

func (p *parser) ignore(entry *jsontree.Node) error {
	err := each(entry, "key", []string{"rule", "subject", "file", "reason"}, func(key string, value *jsontree.Node) error {
		switch {
		case value.Text() == "":
			return fmt.Errorf("%s must be one piece of text", key)
		case key == "rule":
			return checkKnown("rule", value.Text(), p.rules)
		case key != "reason" && (!doublestar.ValidatePattern(value.Text()) || strings.Count(value.Text(), "{") > 3):
			return fmt.Errorf("%q is not a valid pattern", value.Text())
		}
		return nil
	})
	i := ignore{rule: entry.Get("rule").Text(), subject: entry.Get("subject").Text(), file: entry.Get("file").Text()}
	if err == nil && i == (ignore{}) {
		return lineError{entry.Pos.Line, errors.New("an ignore needs a rule, a subject or a file")}
	}
	p.ignores = append(p.ignores, i)
	return err
}
