// Package twins holds only a test. It makes random indices twice, migrates one of the two, and sends both the
// same requests. The server's answers must be equal, unless esctl has refused and named the cause.
package twins
