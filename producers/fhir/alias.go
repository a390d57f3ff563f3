package fhir

// An alias is a second way to find a resource: an identifier among those of
// its type, the id of a Binary that holds its content, or with no type a fullUrl.
type alias struct {
	kind string
	identifier
}

func urlAlias(url string) alias { return alias{identifier: identifier{value: url}} }

// plain drops the system of an identifier whose value stands alone.
func (id identifier) plain(isBare func(system string) bool) identifier {
	if id.system != "" && isBare(id.system) {
		id.system = ""
	}
	return id
}

func (a alias) plain(isBare func(system string) bool) alias {
	return alias{a.kind, a.identifier.plain(isBare)}
}

// aliases returns those of r, some perhaps twice. An agent's own id is among them: in
// evidence it cannot be told from another agent's identifier with no system.
func (r *Resource) aliases() (aliases []alias) {
	for _, id := range r.identifiers {
		if r.kind != patient { // whose identifiers join ids, and find no resource
			aliases = append(aliases, alias{r.kind, id})
		}
	}
	if r.address().IsAgent() && !r.withdrawn {
		aliases = append(aliases, alias{r.kind, identifier{value: r.id}})
	}
	for f := range r.all(asAttachment) {
		aliases = append(aliases, alias{binary, f.identifier})
	}
	if r.url != "" {
		aliases = append(aliases, urlAlias(r.url))
	}
	return aliases
}
