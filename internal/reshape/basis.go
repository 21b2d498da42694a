package reshape

import "fmt"

// Basis spells out all that the converter has taken from its source's mapping. Two converters of one spec that
// have the same basis make the same of every document.
func (c *Converter) Basis() string {
	basis := fmt.Sprint(c.editor.broken, c.leaves)
	for _, b := range c.bags {
		basis += fmt.Sprint(b.slots, b.objects)
	}
	return basis
}
