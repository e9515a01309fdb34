package rank

// supplier finds the read that gives a value for one of an operation's path variables: the last
// for which there is one. For /repos/{repo}/issues/{index}/labels that is the list /repos/{repo}/issues,
// and for /people/{id} it may be /search/people. variable is "" if there is none.
func (x *Index) supplier(op int, named bool) (supplier int, variable string) {
	r := x.entries[op].route
	for at := len(r) - 1; at > 0; at-- {
		if !isVariable(r[at]) {
			continue
		}
		last := at
		for at > 1 && isVariable(r[at-1]) { // several variables may name one thing, as in /repos/{owner}/{repo}
			at--
		}
		if found, ok := x.lister(r[:at], named); ok && found != op {
			return found, r[last][1:]
		}
	}
	return 0, ""
}

// lister finds the best read that lists the things in a collection, and needs no other ids than the collection does.
func (x *Index) lister(collection route, named bool) (lister int, found bool) {
	var noun []word
	for _, term := range terms(collection[len(collection)-1]) {
		noun = append(noun, word{term, 1, true})
	}
	scope := collection.scope()
	best := 0.0
	for i, score := range x.scores(noun) {
		e := &x.entries[i]
		if score == 0 || e.action != reads || e.scope != scope || e.scope == len(e.route) || !collection.startsWith(e.route[:scope]) {
			continue
		}
		switch {
		case e.searches && named:
			score *= 4
		case len(e.route) == len(collection) && e.route.startsWith(collection):
			score *= 3
		case e.searches:
			score *= 2
		}

		if score > best {
			best, lister = score, i
		}
	}
	return lister, best > 0
}
