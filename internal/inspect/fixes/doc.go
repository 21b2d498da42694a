// Package fixes has only tests. Each builds a fault on a real server, runs the esctl binary, applies
// the fix as it is printed, and checks what comes of it.
package fixes
