package words

// FirstOf names several things by the first, in a form that takes a singular verb.
func FirstOf(first string, count int) string {
	if count < 2 {
		return first
	}
	return first + " (+" + Number(count-1) + " more)"
}
