package fixes

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"esctl/analyzers"
)

// TestEveryRuleIsStagedOrListed holds the manual's list of rules that cannot be staged to the truth.
func TestEveryRuleIsStagedOrListed(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/inspect.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(manual), "| Not staged |")
	section, _, _ = strings.Cut(section, "\n\n")
	var listed []string
	staged := []string{"unstable-master"} // by masterless
	for _, match := range regexp.MustCompile("`([a-z-]+)`").FindAllStringSubmatch(section, -1) {
		listed = append(listed, match[1])
	}
	for _, f := range slices.Concat(mappingFaults(), shardFaults(), indexFaults(), profileFaults(), clusterFaults(), incidents(), overloads()) {
		staged = append(staged, f.rule)
	}
	for _, f := range searchFaults() {
		staged = append(staged, f.rule)
	}
	for _, set := range analyzers.RuleSets() {
		for _, rule := range set.Rules {
			if set.Commands != "lint" && slices.Contains(staged, rule.Name) == slices.Contains(listed, rule.Name) {
				t.Errorf("%s must be either staged or listed as not staged", rule.Name)
			}
		}
	}
}
