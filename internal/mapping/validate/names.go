package validate

import (
	"strings"

	"esctl/internal/engine"
	"esctl/internal/mapping/schema"
)

// Counterpart is the nearest field type that an engine without this one has, or "".
func Counterpart(fieldType string) string { return counterparts[fieldType] }

// NameDateFormat spells a built-in date format as an engine does. It leaves a pattern as it is.
func NameDateFormat(format string, e engine.Engine) string {
	name := snakeCase(strings.TrimSpace(format))
	if engine.Only(e).Meets(olderParser()) || schema.Named("date_formats").On(strings.TrimPrefix(name, "strict_")).Empty() {
		return format
	}
	if name == "week_year" {
		return "weekyear"
	}
	return name
}
