package htmlform

// SignInForm returns the form with one password field, or nil. One with more is for signing up.
// So is one that asks for a new password, unless it is alone: sites also say that to turn autofill off.
func SignInForm(forms []*Form) (found *Form) {
	for _, f := range forms {
		var passwords []Field
		for _, field := range f.Fields {
			if field.Type == "password" {
				passwords = append(passwords, field)
			}
		}
		switch {
		case len(passwords) != 1:
		case passwords[0].Autocomplete != "new-password":
			return f
		case found == nil:
			found = f
		}
	}
	return found
}
