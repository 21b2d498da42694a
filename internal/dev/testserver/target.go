package testserver

import "strings"

// TargetEnv is Env for the server that a migration's target is on.
func (s Server) TargetEnv() []string {
	variables := s.Env()
	for i, variable := range variables {
		variables[i] = strings.Replace(variable, "ESCTL_", "ESCTL_TO_", 1)
	}
	return variables
}
