// Package bom removes the byte-order mark that some editors put before UTF-8 text.
package bom

import "strings"

// Trim leaves all other bytes alone. The decoders of x/text would also replace
// invalid ones, and so silently change a token or a template.
func Trim(text string) string { return strings.TrimPrefix(text, "\uFEFF") }
